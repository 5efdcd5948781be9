import type { Command } from "commander";
import { INSTANCE_STATES } from "../../store/instances.ts";
import { act } from "./act.ts";
import { moment } from "./reports.ts";
import { statesAmong, whole } from "./values.ts";

const REVEAL = "show the fields that are marked as sensitive, and find by such a key";

function withFilters(command: Command): Command {
  return command
    .option("--process <name>", "of this process")
    .option("--state <state>", `${INSTANCE_STATES.join(", ")}; several with commas`, statesAmong(INSTANCE_STATES))
    .option("--key <key>", "with this key")
    .option("--code <code>", "suspended, held up or undone with this error code")
    .option("--release <number>", "that run this release's code", whole(1, Infinity))
    .option("--until <time>", "started before then: 2h, or 2027-01-31T08:00Z", moment)
    .option("--reveal", REVEAL);
}

export function addProcesses(program: Command): void {
  const processes = program.command("processes").description("find the instances of processes, and retry or end them");
  const load = () => import("../processes.ts");
  const order = (name: string, description: string) =>
    withFilters(processes.command(name).description(description).argument("[id...]"))
      .option("--all", "every instance to which it applies")
      .option("--dry-run", "only say what would be done");
  act(
    withFilters(processes.command("list").description("list instances, oldest first"))
      .option("--newest", "begin with the newest")
      .option("--limit <count>", "at most this many (default: 100, or all with --json)", whole(1, Infinity)),
    async () => (await load()).list,
  );
  act(
    processes
      .command("show")
      .description("show what one instance waits for, and its history")
      .argument("<id>")
      .option("--bodies", "also print what was sent, answered and received")
      .option("--from <place>", "begin with this event, counted from 0 (default: show the end)", whole(0, Infinity))
      .option("--limit <count>", "at most this many events (default: 100, or all with --json)", whole(1, Infinity))
      .option("--reveal", REVEAL),
    async () => (await load()).show,
  );
  act(
    order("retry", "have suspended instances go on from where they stopped").option(
      "--current",
      "move them to the current release's code; this applies to any unfinished instance",
    ),
    async () => (await load()).change.bind(null, "retry"),
  );
  act(order("terminate", "end unfinished instances").option("--undo", "undo their calls first"), async () =>
    (await load()).change.bind(null, "terminate"),
  );
}
