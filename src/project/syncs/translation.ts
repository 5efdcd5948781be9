import type { BusinessObject, Field } from "../../objects/object.ts";
import type { Entry } from "../entry.ts";
import type { FlowContext } from "../sources.ts";

export interface SyncContext extends FlowContext {
  object: BusinessObject;
  match: string[];
  /** The later of two changes may win. */
  timed: boolean;
  maps: Map<string, Entry>;
}

/** One of a member's own fields, as far as the project tells of it. */
export interface OwnField {
  name: string;
  place: Entry;
  written: boolean;
  /** An expression reads it, so its letter case matters. */
  exact?: boolean;
  /** The project has not named it, so the member may lack it. */
  assumed?: boolean;
  /** The canonical field that it is a copy of. */
  field?: Field;
  within?: OwnField[];
}

/** How a member's records become the canonical object, and back. */
export interface Translation {
  reads: string[];
  writes: string[];
  assumed: string[];
  own: OwnField[];
  /** What is written is not all among `own`, since code decides. */
  open?: boolean;
  /** JavaScript for `in` and `out` of the `MemberProgram`. */
  program: { in: string; out: string };
}

export function siteOf(entry: Entry, key: string, { compiler, owner }: SyncContext): number {
  const place = entry.at(key).label;
  const fields = key === "fields" ? Object.fromEntries(entry.get(key)?.children ?? []) : undefined;
  return compiler.site({ code: "map.failed", what: entry.get(key) ? `${owner}, ${key}` : owner, place, fields });
}

export function assumedPaths(own: OwnField[]): string[][] {
  return own.flatMap(({ name, assumed, within = [] }) => [
    ...(assumed ? [[name]] : []),
    ...assumedPaths(within).map((path) => [name, ...path]),
  ]);
}
