import { Argument, InvalidArgumentError, Option, type Command } from "commander";
import { readDuration } from "../../message/duration.ts";
import { LEVELS } from "../../message/log-level.ts";
import { act } from "./act.ts";

function duration(text: string): number {
  const ms = readDuration(text);
  if (ms === undefined) throw new InvalidArgumentError("Give a time such as 500ms, 10s or 5m.");
  return ms;
}

function param(text: string, before: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^\s*([^=\s][^=]*?)\s*=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError("Give a name and its value, as day=2027-01-31.");
  if (Object.hasOwn(before, name)) throw new InvalidArgumentError(`The param ${name} is given twice.`);
  return { ...before, [name]: value };
}

function count(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number from 1.");
}

const PARAM = ["--param <name=value>", "a param of the run; once for each", param] as const;
const REVEAL = ["--reveal", "show params and errors that may hold sensitive fields"] as const;

export function logLevelOption(): Option {
  return new Option("--log-level <level>", "how much to log").choices(LEVELS).default("info");
}

export function waitOption(description: string): Option {
  return new Option("--wait <time>", description).argParser(duration).default(10_000, "10s");
}

function addFlows(flows: Command): void {
  const load = () => import("../flows.ts");
  const named = (name: string, description: string) => flows.command(name).description(description).argument("<flow>");
  act(
    flows
      .command("list")
      .description("list the flows, with their state, backlog, trouble and runs")
      .option(...REVEAL),
    async () => (await load()).list,
  );
  act(
    named("runs", "list a flow's last runs, and those that are pending")
      .option("--limit <count>", "at most this many", count, 20)
      .option(...REVEAL),
    async () => (await load()).runs,
  );
  act(
    named("trigger", "start a run, now or when a hub next runs, and print its id").option(...PARAM),
    async () => (await load()).trigger,
  );
  act(
    named("cancel", "give up a flow's pending and current runs").option("--dry-run", "only say what would be done"),
    async () => (await load()).cancel,
  );
  act(named("pause", "stop reading and delivering; requests are still stored"), async () =>
    (await load()).setPaused.bind(null, true),
  );
  act(named("resume", "go on after a pause"), async () => (await load()).setPaused.bind(null, false));
  act(
    named("log", "show how much a flow logs, or set that for a while")
      .addArgument(new Argument("[level]").choices(LEVELS))
      .addOption(new Option("--for <time>", "how long it lasts").argParser(duration).default(900_000, "15m"))
      .option("--reset", "go back to the flow's own level"),
    async () => (await import("../flow-log.ts")).flowLog,
  );
}

export function addRunning(program: Command): void {
  act(
    program
      .command("run")
      .description("read each source once, deliver all that can be, and exit")
      .argument("[flow...]", "only these flows, or syncs")
      .option(...PARAM)
      .addOption(logLevelOption())
      .addOption(waitOption("how long to wait for a destination that fails")),
    async () => (await import("../run.ts")).run,
  );
  addFlows(program.command("flows").description("see how flows stand, and trigger, pause or cancel them"));
}
