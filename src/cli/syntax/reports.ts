import { InvalidArgumentError, type Command } from "commander";
import { readSince } from "../../admin/since.ts";
import { act } from "./act.ts";

export function moment(text: string): number {
  const time = readSince(text);
  if (time === undefined)
    throw new InvalidArgumentError("Give an age such as 15m or 2d, or a time such as 2027-01-31T08:00Z.");
  return time;
}

export function addReports(program: Command): void {
  const load = () => import("../reports.ts");
  const csv = () => program.createOption("--csv", "print CSV, for a spreadsheet").conflicts("json");
  act(
    program
      .command("report")
      .description("count and time each flow's messages by the hour or day")
      .addOption(program.createOption("--by <period>", "what a row is for").choices(["hour", "day"]).default("hour"))
      .option("--since <time>", "from then: 7d, or 2027-01-31T08:00Z (default: 24 hours, or 30 days)", moment)
      .option("--until <time>", "up to then (default: now)", moment)
      .option("--flow <name>", "only this flow")
      .option("--timezone <name>", "whose hours and days, as Europe/Berlin (default: this machine's)")
      .addOption(csv()),
    async () => (await load()).printReport,
  );
  act(
    program
      .command("journal")
      .description("print how each message ended, as NDJSON, without bodies")
      .option("--since <time>", "endings from then on: 2h, or 2027-01-31T08:00Z (default: all that are kept)", moment)
      .option("--until <time>", "and before then (default: now)", moment)
      .option("--bookmark <file>", "go on from the time in this file, and leave there the time that was reached")
      .option("--flow <name>", "only this flow")
      .option("--reveal", "show keys that are sensitive")
      .addOption(csv()),
    async () => (await load()).printJournal,
  );
}
