import { HubError, messageOf } from "../message/errors.ts";

/** A place in the project where code can fail. Compiled code knows it by its number. */
export interface Site {
  /** For errors that have no code of their own. */
  code: string;
  /** As `map toInvoice, field total`. */
  what: string;
  /** As `crossdock.yaml:31`. */
  where: string;
  /** For a map's result: where each of its fields is computed. */
  fields?: Record<string, string>;
}

/** Names its site already, so the maps and steps around that site pass it on as it is. */
class PlacedError extends HubError {}

export function placeError(error: unknown, site: Site): HubError {
  if (error instanceof PlacedError) return error;
  const known = error instanceof HubError ? error : undefined;
  const field = known?.field?.split(/[.[]/)[0];
  const where =
    field !== undefined && site.fields && Object.hasOwn(site.fields, field) ? site.fields[field] : site.where;
  return new PlacedError(known?.code ?? site.code, `${site.what} (${where}): ${messageOf(error)}`, {
    cause: error,
    field: known?.field,
    remedy: known?.remedy ?? remedyFor(error),
  });
}

function remedyFor(error: unknown): string {
  if (error instanceof ReferenceError) {
    return "A field is read as body.name, and constant text is written { value: text }. `crossdock check` finds these.";
  }
  if (error instanceof TypeError && /of (undefined|null)/.test(error.message)) {
    return "A value that it reads is absent. Guard it with ?. or ??, then resume the message.";
  }
  return "Mend the project or repair the message, then resume it.";
}
