import type { Head, Kind } from "../../../formats/rows/cells.ts";
import { HubError } from "../../../message/errors.ts";
import { didYouMean } from "../../../message/nearest.ts";
import type { Destination, DestinationContext } from "../../adapter.ts";
import type { Connection, Slot } from "../dialect.ts";
import { named, withPlaceholders } from "../statement.ts";
import { dialectOf } from "../system.ts";
import { withoutTransaction } from "./bare.ts";
import { declaredNames, isProcedure, type QueryOptions } from "./declaration.ts";
import { SqlDestination } from "./destination.ts";
import { PLAIN_JSON } from "./fit.ts";
import { blaming, cellsOf, EACH_MAX, type Plan, type Reading } from "./rows.ts";

export function openQuery(
  { query, params, ledger, transaction }: QueryOptions,
  context: DestinationContext,
): Destination {
  const declared = declaredNames(params, context.expectation);

  function read(connection: Connection, { fields }: Head, plans: Map<string, Plan>): Reading | HubError {
    const given = fields.map(([name]) => name);
    const { sql, names } = isProcedure(query) ? { sql: query, names: given } : withPlaceholders(query, connection);
    const places = names.map((name) => given.indexOf(named(name, given, String)!));
    const missing = names.find((name, at) => places[at] < 0 && !named(name, declared, String));
    if (missing !== undefined) {
      return new HubError("sql.no_field", `the body has no field for :${missing}${didYouMean(missing, given)}`, {
        remedy: "Give the value under params, where one that is absent is null.",
      });
    }
    const kinds = places.map((at): Kind => fields[at]?.[1] ?? "text");
    const slots = kinds.map((kind) => ({ kind: kind === "any" ? "json" : kind }) satisfies Slot);
    const id = JSON.stringify([names, kinds]);
    const plan = plans.get(id) ?? (isProcedure(query) ? calling(sql, names, slots) : running(sql, slots));
    plans.set(id, plan);
    return {
      plan,
      mend: (line) => ({
        cells: places.map((at, slot) => {
          const cell = line[at] ?? null;
          return cell !== null && kinds[slot] === "any" ? PLAIN_JSON.mend(cell) : cell;
        }),
      }),
    };
  }

  const readings = async (connection: Connection, addresses: { head: string }[]) => {
    const [byHead, plans] = [new Map<string, Reading | HubError>(), new Map<string, Plan>()];
    for (const { head } of addresses)
      if (!byHead.has(head)) byHead.set(head, read(connection, JSON.parse(head) as Head, plans));
    return addresses.map(({ head }) => byHead.get(head)!);
  };
  // The others refuse a commit within a transaction, or only count it.
  const mayCommit = !["postgres", "sqlite", "mssql"].includes(dialectOf(context.system!));
  const target = { title: "the database", mayCommit, readings };
  return transaction === false ? withoutTransaction(target, context) : new SqlDestination(target, context, ledger);
}

function running(sql: string, slots: Slot[]): Plan {
  return {
    once: true,
    most: EACH_MAX,
    async write(connection, rows) {
      const cells = slots.length > 0 ? cellsOf(rows) : rows.map(() => []);
      await blaming(rows, connection.runEach(sql, cells, slots), true);
    },
  };
}

function calling(procedure: string, names: string[], slots: Slot[]): Plan {
  return {
    once: true,
    most: 1,
    async write(connection, rows) {
      await connection.call(procedure, names, names.length > 0 ? cellsOf(rows)[0] : [], slots);
    },
  };
}
