import type { Expectation } from "../../../formats/format.ts";
import type { Kit } from "../../../message/declaration.ts";
import { fieldsOptions, type Fields } from "../../../message/map-options.ts";
import type { DestinationDeclaration } from "../../adapter.ts";
import { childrenOption, type Children } from "../children.ts";
import { named, parametersOf } from "../statement.ts";
import { dialectOf, inspecting } from "../system.ts";

export interface TableOptions {
  table: string;
  key?: string | string[];
  children?: Children;
  replace?: boolean;
  ledger?: boolean;
}

export interface QueryOptions {
  query: string;
  params?: Fields;
  one?: boolean;
  transaction?: boolean;
  ledger?: boolean;
}

/** Whether a `query` is no statement, but the name of a stored procedure or function. */
export function isProcedure(query: string): boolean {
  return /^(?:"[^"]+"|`[^`]+`|\[[^\]]+\]|[\p{L}\d_$#.])+$/u.test(query) && query.length < 400;
}

const shared = { templates: () => [], formatHint: () => ({}), exactlyOnce: true, inspect: inspecting("destination") };

const ledgerOption = ({ flag }: Kit) =>
  flag()
    .optional()
    .describe(
      "With `false`, the hub keeps no table `crossdock_ledger`, and a commit whose outcome is unknown is in doubt.",
    );

export const tableDestination: DestinationDeclaration<TableOptions> = {
  ...shared,
  doc: `Writes each message as a row, once. A row whose key is there is updated, and the verb \`delete\` removes it. An absent
field is left alone, and a null clears. A row that does not fit is suspended alone. See [Writing tables](tables.md).`,
  example: "{ system: dw, table: customers }",
  options: (kit) =>
    kit.z.strictObject({
      table: kit.text().describe("Its name, perhaps with a schema."),
      key: kit.z
        .union([kit.text(), kit.z.array(kit.text())])
        .optional()
        .describe("The columns that identify a row. Default: the primary key. With `[]`, rows are only added."),
      children: childrenOption(kit),
      replace: kit
        .flag()
        .optional()
        .describe("Each file or run takes the place of the table's content, whole or not at all."),
      ledger: ledgerOption(kit),
    }),
  fault({ replace, children, ledger }) {
    if (replace && children) return { key: "children", message: "replace is for one table; give each table a flow" };
    if (replace && ledger === false)
      return { key: "ledger", message: "replace needs the ledger, and the right to create tables" };
    return undefined;
  },
  gathers: ({ replace }) => replace === true,
  replaces: ({ replace }) => replace === true,
  open: async (options, context) => (await import("./open.ts")).openTable(options, context),
  openCallee: async (options, context) => (await import("../call/table.ts")).openTable(options, context),
};

export const queryDestination: DestinationDeclaration<QueryOptions> = {
  ...shared,
  doc: `Runs a statement for each message, once. \`:name\` is bound to the body's field, or to one of \`params\`. A name alone
is a stored procedure, which is given each of those as an argument. See [Writing tables](tables.md).`,
  example: '{ system: erp, query: "delete from stock where sku = :sku" }',
  options: (kit) =>
    kit.z.strictObject({
      query: kit.text().describe("The statement, or a stored procedure's name."),
      params: fieldsOptions(kit).optional().describe("An expression for each `:name`. Default: the body's fields."),
      one: kit
        .flag()
        .optional()
        .describe("For `invoke`: the answer is the one row, or null, and not a list. More than one is a failure."),
      transaction: kit
        .flag()
        .optional()
        .describe("`false` for a procedure that commits by itself. A call whose outcome is unknown is then in doubt."),
      ledger: ledgerOption(kit),
    }),
  fault({ query, params }, system) {
    const dialect = system && dialectOf(system);
    if (!params || !dialect) return undefined;
    const missing = parametersOf(query, dialect).find((name) => !named(name, Object.keys(params), String));
    return missing === undefined ? undefined : { key: "params", message: `params has no value for :${missing}` };
  },
  bodyOption: "params",
  mistakesDeletes: ({ query }) => !/^\s*delete\b/i.test(query),
  open: async (options, context) => (await import("./query.ts")).openQuery(options, context),
  openCallee: async (options, context) => (await import("../call/query.ts")).openQuery(options, context),
};

/** What the project declares may be absent. Any other name that the body lacks is more likely a slip than a null. */
export function declaredNames(params: QueryOptions["params"], { objects, object }: Expectation): string[] {
  if (params) return Object.keys(params);
  return object === undefined ? [] : objects[object].fields.map(({ name }) => name);
}
