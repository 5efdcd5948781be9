import { changesOption, type ChangesOptions } from "../../adapters/sql/changes/declaration.ts";
import { childrenOption, type Children } from "../../adapters/sql/children.ts";
import { memberSources } from "../../adapters/sql/changes/member-sources.ts";
import { memberFlow } from "../../engine/sync-plan.ts";
import { derive, pick } from "../derive.ts";
import { compileSource } from "../sources.ts";
import type { MemberKind, Telling } from "./member-kind.ts";

interface Options {
  table: string;
  changes?: ChangesOptions;
  children?: Children;
  schedule?: string;
  timezone?: string;
  timeout: number;
}

const OFTEN = "every 1m";
const RARELY = "every 1h";

export const tableMember: MemberKind<Options> = {
  over: "table",
  key: "table",
  doc: "A member on a database. Without `changes`, the whole table is read and compared at each time of its `schedule`.",
  example: "{ system: erp, table: customers, id: customer_id, changes: trigger }",
  options: (kit) =>
    kit.z.strictObject({
      table: kit.text().describe("Its name, perhaps with a schema."),
      changes: changesOption(kit),
      children: childrenOption(kit),
      schedule: kit
        .text()
        .optional()
        .describe(
          `When it is read whole. By default \`${OFTEN}\`, or \`${RARELY}\` beside a \`changes\` column, which shows no deletes.`,
        ),
      timezone: kit.text().optional().describe("The zone of a cron line. By default, the machine's."),
      timeout: kit.duration().prefault("30s").describe("How long one round of reading and writing may take."),
    }),
  compile(entry, options, { sync, name, id, system, systemName, optional, timed }, context) {
    const { table, changes, children, timeout } = options;
    const from = memberFlow(sync, "from", name);
    const sources = memberSources(options, id, timed).map(({ name: part, options: own, full }): Telling => {
      const flow = part === undefined ? from : `${from}/${part}`;
      const { schedule, timezone } = pick(entry, ["schedule", "timezone"]);
      // A member whose changes are followed by a column has its schedule for the full read.
      const times = full
        ? { schedule: schedule ?? (changes ? RARELY : OFTEN), timezone }
        : typeof changes === "string" && { schedule, timezone };
      const given = derive(entry, { ...pick(entry, ["system", "table"]), ...times });
      const source = compileSource(given, { ...context, name: flow });
      if (source.plan) source.plan.options = own;
      source.program = [`admit: $keyedBy(${JSON.stringify(id)})`, "expressions: {}"];
      return { flow, source, ...(full ? { whole: true } : part !== undefined && { child: true }) };
    });
    const endpoint = { kind: "table", options: { table, key: id, children }, system, systemName };
    return { link: { kind: "table", endpoint, timeoutMs: timeout, optional }, sources };
  },
};
