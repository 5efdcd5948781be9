import type { Destination, DestinationContext } from "../adapter.ts";
import { bodyOf } from "../content.ts";
import { ANSWER_BYTES, Client, judge } from "./client.ts";
import type { HttpDestinationOptions } from "./declaration.ts";
import { splitTarget } from "./options.ts";

export function openDestination(options: HttpDestinationOptions, context: DestinationContext): Destination {
  const { frame, clock } = context;
  const { method, url } = splitTarget(options.http);
  const defaults = method === "GET" ? undefined : { "content-type": frame.contentType };
  const client = new Client({ ...options, method, url, defaults }, context);
  return {
    batchSize: 1,
    async send([message]) {
      const { id, address, stream } = message;
      const body = method === "GET" ? undefined : (stream ?? (await bodyOf(message, frame)));
      const { values, trace } = address;
      const result = await client.exchange({ id, trace, values, body, maxBytes: ANSWER_BYTES });
      const failure = "status" in result ? judge(result, options.responses, clock.now()) : result;
      return { delivered: failure ? 0 : 1, failure };
    },
    close: () => client.close(),
  };
}
