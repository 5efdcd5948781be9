// The process that does one job for the console's editor, and ends.
import { getPriority, setPriority } from "node:os";
import { HubError, problemOf } from "../../message/errors.ts";
import { ProjectError } from "../../project/faults.ts";
import type { Reply, Request } from "./apart.ts";
import { jobs } from "./jobs.ts";

setPriority(Math.min(getPriority() + 10, 19));
// As in the hub, a stray promise of the project's code ends nothing.
process.on("unhandledRejection", () => {});

process.once("message", ({ job, given }: Request) => {
  const reply = (answer: Reply) => process.send!(answer, () => process.exit());
  (jobs[job] as (...all: unknown[]) => Promise<unknown>)(...given).then(
    (value) => reply({ value }),
    (error: unknown) =>
      reply(
        error instanceof ProjectError
          ? { faults: error.faults }
          : { problem: problemOf(error, error instanceof HubError ? error.code : "hub.failed") },
      ),
  );
});
