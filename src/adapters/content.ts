import type { Frame } from "../formats/format.ts";
import type { Outgoing } from "./adapter.ts";

/** One message as a whole file or request body. */
export function contentOf(message: Outgoing, frame: Frame): Buffer | AsyncIterable<Uint8Array> {
  const { data, start, end, address, stream } = message;
  return stream?.read() ?? Buffer.concat([frame.open(address.head), data.subarray(start, end), frame.close]);
}
