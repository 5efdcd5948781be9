import type { SourceDeclaration } from "../../adapter.ts";
import { changesOption, snapshotOption, type CaptureOptions } from "../changes/declaration.ts";
import { addressOf } from "../changes/state.ts";
import { childrenOption, type Children } from "../children.ts";
import { inspecting } from "../system.ts";
import { paramsOf } from "./params.ts";

export interface TableSourceOptions extends CaptureOptions {
  children?: Children;
}

export interface QuerySourceOptions {
  query: string;
  params?: Record<string, string>;
}

const shared = {
  headers: "Record<string, any>",
  polled: () => true,
  claim: () => undefined,
  inspect: inspecting("source"),
};

export const tableSource: SourceDeclaration<TableSourceOptions> = {
  ...shared,
  doc: `Reads all rows of a table or a view at each run, in the order of the primary key, which is each message's key. Each
message has the header \`table\`. See [Queries](queries.md).`,
  example: "{ system: erp, table: customers, schedule: every 5m }",
  options: (kit) =>
    kit.z.strictObject({
      table: kit.text().describe("Its name."),
      children: childrenOption(kit),
      changes: changesOption(kit),
      snapshot: snapshotOption(kit),
    }),
  fault({ changes, children, snapshot }) {
    if (changes && children)
      return { key: "children", message: "changes are of one table; fetch children with invoke" };
    return !changes && snapshot !== undefined ? { key: "snapshot", message: "snapshot needs changes" } : undefined;
  },
  batches: ({ changes }) => !changes,
  follows: ({ table, changes }, system) => (typeof changes === "string" ? `${addressOf(system!)} ${table}` : undefined),
  async open(options, context) {
    const { changes } = options;
    if (changes) return (await import("../changes/source.ts")).openCapture(options, changes, context);
    return (await import("./source.ts")).openTable(options, context);
  },
};

export const querySource: SourceDeclaration<QuerySourceOptions> = {
  ...shared,
  doc: `Reads a query's rows at each run. \`:name\` takes the run's param of that name. Each message has the header \`params\`.
See [Queries](queries.md).`,
  example: '{ system: erp, query: "select * from sales where day = :day", schedule: "0 2 * * *" }',
  options: ({ z, text }) =>
    z.strictObject({
      query: text().describe("The statement."),
      params: z
        .record(z.string(), text())
        .optional()
        .describe("An expression for each param that a run does not give. `body` is `{ scheduled, previous }`."),
    }),
  batches: () => true,
  params: paramsOf,
  expressions: ({ params = {} }) => [...new Set(Object.values(params))],
  open: async (options, context) => (await import("./source.ts")).openQuery(options, context),
};
