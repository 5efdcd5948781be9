import { stringifyJson } from "../formats/json/write.ts";
import type { Arrival, Part, Run } from "./segment.ts";

export interface PartWithData {
  part: Part;
  data: Uint8Array;
}

/** One message as a part of its own, which no longer needs the records that came with it. */
export function copyOut(run: Run, message: Arrival): PartWithData {
  const { part, data, spelling } = run;
  if (part.count === 1) return { part, data };
  return partOfBody(stringifyJson(message.body), {
    headers: message.headers,
    spelling,
    ordinal: message.ordinal,
    parent: part.parent,
  });
}

export function partOfBody(json: string, rest: Partial<Part>): PartWithData {
  const data = Buffer.from(json);
  return { part: { ...rest, format: "json", count: 1, length: data.length }, data };
}

export function joinParts(parts: PartWithData[]): { parts: string; data: Uint8Array; count: number } {
  return {
    parts: JSON.stringify(parts.map(({ part }) => part)),
    data: parts.length === 1 ? parts[0].data : Buffer.concat(parts.map(({ data }) => data)),
    count: parts.reduce((sum, { part }) => sum + part.count, 0),
  };
}
