import type { ReadOptions } from "../adapters/http/read-declaration.ts";
import type { FormatChoice } from "../formats/format.ts";
import type { Fields, Headers } from "../message/message.ts";
import type { EndpointPlan, Rate } from "./release.ts";

export interface SyncPlan {
  name: string;
  /** The canonical object. */
  object: string;
  match: string[];
  conflicts: "hold" | "latest" | { prefer: string };
  /** Deletes wait for confirmation once they are more than both of these. `share` is of a member's records, 0 to 1. */
  massDelete: { count: number; share: number };
  /** Each `ref` field, by its path in the canonical object, and the sync whose hub keys it holds. A path goes through lists. */
  refs: {
    path: string[];
    sync: string;
    /** For each member that has the field, the member of that sync whose ids it holds. */
    members: Record<string, string>;
    /** The members in which that id has several parts, which the field holds joined by `|`. */
    composite: string[];
  }[];
  /** The later of two changes may win. */
  timed: boolean;
  /** It is a collaboration's, whose object has more fields than any one system. */
  general: boolean;
  members: MemberPlan[];
}

export interface MemberPlan {
  name: string;
  /** `in`: it is only read. `out`: it is only written. */
  direction: "both" | "in" | "out";
  /** The member's own fields that identify a record. */
  id: string[];
  /** The canonical fields that it tells, and those that it is given. */
  reads: string[];
  writes: string[];
  /** Those of them that the project has not named. Where `in` leaves one undefined, the member does not have it. */
  assumed: string[];
  owns: string[];
  /** Changes with its `fields` or its map `in`, after which its records may read otherwise. */
  reading: string;
  /** The names of all its flows. */
  flows: string[];
  link: TableLinkPlan | HttpLinkPlan;
}

export interface TableLinkPlan {
  kind: "table";
  /** Its options are those of a `table` destination. */
  endpoint: EndpointPlan;
  timeoutMs: number;
  /** The paths of the fields that are left out of a write if there is no column for them. */
  optional: string[][];
}

export interface HttpLinkPlan {
  kind: "http";
  calls: Partial<Record<ApiCall | "list" | "search", ApiCallPlan>>;
  /** The field that holds the record in requests and answers. */
  wrap?: string;
  rate?: Rate;
  concurrency: number;
  /** How long a new record may take to show in the list. */
  lagMs: number;
  /** For a list with `since`. */
  wholeEveryMs: number;
  /** Whether the list's records lack fields, if the project says. */
  brief?: boolean;
}

/** The endpoints that are about one record. */
export type ApiCall = "get" | "create" | "update" | "delete";

export interface ApiCallPlan extends EndpointPlan {
  options: ReadOptions;
  format?: FormatChoice;
  timeoutMs: number;
  /** Each `{{ }}` that is a part of the record's id, and which. */
  ids: [expression: string, part: number][];
  /** The other `{{ }}`. */
  expressions: string[];
  /** It is sent the whole record, and not only what has changed. */
  whole: boolean;
  /** Fields that it is always sent. */
  constants?: Fields;
}

/** The `options` of the junction that ends each of a member's flows. */
export interface MemberOptions {
  sync: string;
  member: string;
  /** Each run of the flow's source tells of all the member's records. */
  whole?: boolean;
  /** Its messages only name a record, by its id fields. */
  hints?: boolean;
  /** It follows a child table, and so tells of no record's delete. */
  child?: boolean;
}

/** A member's part of a release's code. Each function throws a `HubError` that says where in the project it failed. */
export interface MemberProgram {
  /** Its record as the canonical object, typed and checked. `ref` fields still hold the member's ids. */
  in(record: Fields): Fields;
  /** The reverse. A map may make the member's id of the hub key. */
  out(body: Fields, key?: string | number): Fields;
  /** On the canonical object. */
  where?(body: Fields): boolean;
  /** When the member's record was last changed, for `conflicts: latest`. */
  modified?(record: Fields): unknown;
  api?: ApiProgram;
}

export interface ApiProgram {
  /** By endpoint: the value of each of its `expressions`. */
  values: Record<string, ((body: Fields, key: string) => string[]) | undefined>;
  /** By endpoint: its `page.next`. */
  next: Record<string, ((body: unknown, headers: Headers) => unknown) | undefined>;
  deleted?(record: Fields): unknown;
}

/** The generated flows of a member: what it tells by its changes or its list, by its webhook, and what it is owed. */
export function memberFlow(sync: string, way: "from" | "webhook" | "to", member: string): string {
  return `${sync}/${way}/${member}`;
}
