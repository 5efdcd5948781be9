import { Option, type Command } from "commander";
import { act } from "./act.ts";
import { moment } from "./reports.ts";
import { waitOption } from "./running.ts";
import { whole } from "./values.ts";

const REVEAL = ["--reveal", "show the fields that are marked as sensitive"] as const;
const DRY_RUN = ["--dry-run", "only say what would be done"] as const;

function addSyncCommands(syncs: Command): void {
  const load = () => import("../syncs.ts");
  act(
    syncs.command("list").description("list the syncs and their members: records, what is owed, and what waits"),
    async () => (await load()).list,
  );
  act(
    syncs
      .command("show")
      .description("show one record across all members")
      .argument("<sync>")
      .argument("<record>", "any member's id of it, its match value, or # and its hub key")
      .option("--member <name>", "the id is this member's")
      .option(...REVEAL),
    async () => (await load()).show,
  );
  for (const [verdict, description] of [
    ["confirm", "let a mass delete pass"],
    ["refuse", "undo a mass delete: the member gets its records back"],
  ] as const) {
    const command = syncs.command(verdict).description(description).argument("<sync>");
    command.argument("[member]", "needed if several have one").option(...DRY_RUN);
    act(command, async () => (await load()).decide.bind(null, verdict));
  }
}

function addXref(xref: Command): void {
  const load = () => import("../xref.ts");
  act(
    xref
      .argument("<sync>")
      .argument("<member>")
      .argument("<id...>", "the member's own id; each part, if it has several")
      .option("--reveal", "take and show ids that are marked as sensitive"),
    async () => (await load()).lookUp,
  );
  act(
    xref
      .command("import")
      .description("take pairs of ids that belong together from a file, which has a column for each member")
      .argument("<sync>")
      .argument("<file>", "CSV or a workbook, or - for standard input")
      .option("--format <type>", "the format, as csv, or with options, as '{ type: csv, skip: 2 }'")
      .option("--encoding <name>", "short for that option of the format")
      .option("--delimiter <char>", "likewise")
      .option("--no-verify", "do not ask the members whether they have the ids")
      .option(...DRY_RUN),
    async () => (await load()).importFile,
  );
}

function withFilters(command: Command): Command {
  return command
    .option("--sync <name>", "in this sync")
    .addOption(new Option("--kind <kind>", "of this kind").choices(["field", "delete", "match", "forbidden"]))
    .option("--field <path>", "about this field, or one within it")
    .option("--member <name>", "in which this member has a part")
    .option("--hub <key>", "of the record with this hub key", whole(1, Infinity))
    .option("--until <time>", "that began before then: 2h, or 2027-01-31T08:00Z", moment)
    .option(...REVEAL);
}

function addConflicts(conflicts: Command): void {
  const load = () => import("../conflicts.ts");
  act(
    withFilters(conflicts.command("list").description("list conflicts, the newest first"))
      .addOption(new Option("--state <state>", "which").choices(["open", "settled", "all"]).default("open"))
      .option("--limit <count>", "at most this many (default: 100, or all with --json)", whole(1, Infinity))
      .option("--after <id>", "go on after this conflict"),
    async () => (await load()).list,
  );
  act(
    conflicts
      .command("show")
      .description("show one conflict's values side by side")
      .argument("<id>")
      .option(...REVEAL),
    async () => (await load()).show,
  );
  act(
    withFilters(conflicts.command("resolve").description("settle conflicts").argument("[id...]"))
      .option("--take <member>", "this member's value, or its delete, stands")
      .option("--join <key>", "for a doubtful match: it is the record with this hub key", whole(1, Infinity))
      .option("--separate", "for a doubtful match: it is a record of its own")
      .option("--all", "every conflict to which it applies")
      .option(...DRY_RUN),
    async () => (await load()).resolve,
  );
}

export function addSyncs(program: Command): void {
  addSyncCommands(
    program.command("syncs").description("see how syncs and their records stand, and decide on a mass delete"),
  );
  addXref(program.command("xref").description("print each member's id of a record, or import such pairs"));
  addConflicts(program.command("conflicts").description("see where a sync's members disagree, and settle that"));
  act(
    program
      .command("reconcile")
      .description("read all members of a sync, and show what differs; exit 2 if anything does")
      .argument("<sync>")
      .option("--repair", "have the sync mend it by its own rules, and then compare again")
      .option("--limit <count>", "show so many of each kind (default: 10, or all with --json)", whole(0, Infinity))
      .addOption(waitOption("with --repair: how long to wait for a member that fails"))
      .option(...REVEAL),
    async () => (await import("../reconcile.ts")).reconcileCommand,
  );
}
