import { HubError } from "../message/errors.ts";
import { isFields, list, type Draft, type Fields } from "../message/message.ts";
import { keyOf, textOf } from "./values.ts";

/** Where webhooks put the record. They come before the top, whose `id` is then the event's. */
const WRAPPERS = ["data", "object", "record", "resource", "payload"];

const isPart = (value: unknown) => value !== undefined && value !== null && value !== "" && !isFields(value);

function idIn(value: unknown, id: string[], wrappers: string[]): unknown[] | undefined {
  if (!isFields(value)) return undefined;
  const at = (name: string) => (Object.hasOwn(value, name) ? value[name] : undefined);
  const wrapped = wrappers.map((name) => idIn(at(name), id, wrappers)).find(Boolean);
  return wrapped ?? (id.map(at).every(isPart) ? id.map(at) : undefined);
}

/** The one record in it, or its one field with a name like `customer_id`. */
function guess(body: unknown, id: string[]): unknown[] | undefined {
  if (!isFields(body)) return [body];
  const found = Object.entries(body).flatMap(([name, value]) => {
    const parts = idIn(value, id, []) ?? (/(^|_)id$|[a-z]I[dD]$/.test(name) && isPart(value) ? [value] : undefined);
    return parts ? [parts] : [];
  });
  return found.length === 1 ? found[0] : undefined;
}

/** The step that leaves of a webhook's payload only the id of the record that it is about. */
export function namedIn(id: string[], wrap: string | undefined, stated?: (body: unknown, message: Draft) => unknown) {
  const wrappers = [...list(wrap), ...WRAPPERS];
  return (message: Draft): boolean => {
    const { body, headers } = message;
    const parts = stated
      ? list(stated(body, message))
      : (idIn(headers.params, id, []) ?? idIn(body, id, wrappers) ?? idIn(headers.query, id, []) ?? guess(body, id));
    // It is about something else, as a ping is.
    if (stated && !parts!.some(isPart)) return false;
    if (parts?.length !== id.length || !parts.every(isPart)) {
      throw new HubError("sync.no_id", `the webhook does not give the record's ${id.join(" and ")}`, {
        remedy: "Say where it is, as webhook: { http: POST /hooks/shop, id: body.event.customer }.",
      });
    }
    message.body = Object.fromEntries(id.map((name, at) => [name, textOf(parts[at])])) as Fields;
    message.key = keyOf(parts);
    return true;
  };
}
