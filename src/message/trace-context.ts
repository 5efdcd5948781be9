import { shortHash } from "./hash.ts";
import type { Headers } from "./message.ts";

// W3C Trace Context. A message's trace lies in its headers, so it goes wherever they do.

const PARENT = /^(?!ff)([0-9a-f]{2})-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-([0-9a-f]{2})(-.*)?$/;
const MEMBER = /^[a-z0-9][a-z0-9_*/@-]{0,255}=[ -+\--<>-~]{1,256}$/;
const MEMBERS_MAX = 32;
// As much as every service must pass on.
const STATE_MAX = 512;
const ID_LENGTH = 32;

/** A trace's id, its two digits of flags, and its `tracestate`, one after another. This is a stored format. */
export type Trace = string;

/** Nothing if the headers have no `traceparent`, or a malformed one. */
export function traceOf(headers: Headers | undefined): Trace | undefined {
  const parent = headers?.traceparent;
  if (typeof parent !== "string") return undefined;
  const [, version, id, flags, more] = PARENT.exec(parent) ?? [];
  if (!id || (version === "00" && more !== undefined)) return undefined;
  return id + flags + stateOf(headers!.tracestate);
}

function stateOf(header: unknown): string {
  if (typeof header !== "string") return "";
  const members = header.split(",").flatMap((member) => member.trim() || []);
  if (members.length > MEMBERS_MAX || !members.every((member) => MEMBER.test(member))) return "";
  while (members.join().length > STATE_MAX) members.pop();
  return members.join();
}

export function traceIdOf(trace: Trace | undefined): string | undefined {
  return trace?.slice(0, ID_LENGTH);
}

/** The headers of a request in this trace. The parent id is made from `id`, so it is the same on every attempt. */
export function traceHeaders(trace: Trace, id: string): { traceparent: string; tracestate?: string } {
  const traceparent = `00-${traceIdOf(trace)}-${shortHash(id, 16)}-${trace.slice(ID_LENGTH, ID_LENGTH + 2)}`;
  const tracestate = trace.slice(ID_LENGTH + 2);
  return tracestate ? { traceparent, tracestate } : { traceparent };
}

/** The headers that carry the trace, and no others. */
export function onlyTrace({ traceparent, tracestate }: Headers): Headers {
  if (traceparent === undefined) return {};
  return tracestate === undefined ? { traceparent } : { traceparent, tracestate };
}
