import type { Destination, DestinationContext } from "../adapter.ts";
import { Appender } from "./appender.ts";
import { BatchFiles } from "./batches.ts";
import type { FileDestinationOptions } from "./declaration.ts";
import { DocumentFiles } from "./documents.ts";
import { pathFor } from "./paths.ts";

export async function openDestination(
  options: FileDestinationOptions,
  context: DestinationContext,
): Promise<Destination> {
  const documents = new DocumentFiles(options, context);
  const appender = new Appender(context, false);
  const appending: Destination = {
    batchSize: Infinity,
    send: (messages, intend) =>
      appender.send(messages, intend, ({ values }) => ({ path: pathFor(context.root, options.file, values) })),
  };
  const batches = await BatchFiles.open(options, context);
  const chosen =
    options.per === "batch" ? batches : options.per === "message" || !context.appends ? documents : appending;
  return {
    batchSize: chosen.batchSize,
    takesRuns: chosen !== documents,
    send: (messages, intend) => chosen.send(messages, intend),
    // What a crash left may be of another kind, if the options have changed since.
    recover: (note, count) => (Array.isArray(note) ? documents.recover(note) : appender.recover(note, count)),
    seal: (receipt) => batches.seal(receipt),
    async rest() {
      appender.rest();
      await Promise.all([documents.rest(), batches.rest()]);
    },
  };
}
