import { HubError } from "../../../message/errors.ts";
import { isFields } from "../../../message/message.ts";
import type { Callee, CalleeContext } from "../../adapter.ts";
import type { Result } from "../dialect.ts";
import { bodiesOf, boundOf } from "../read/bodies.ts";
import { named, withPlaceholders } from "../statement.ts";
import { declaredNames, isProcedure, type QueryOptions } from "../write/declaration.ts";
import { calleeOf, inTransaction, onlyOne } from "./callee.ts";

/** An answer is of no object, so its fields are named as its columns are. */
function rowsOf(result: Result, one: boolean | undefined, { expectation }: CalleeContext): unknown {
  const rows = bodiesOf(result, { ...expectation, object: undefined });
  return one ? onlyOne(rows, "Narrow the query, or take out one: true to get a list.") : rows;
}

function fieldsOf(body: unknown): Record<string, unknown> {
  return isFields(body) ? body : {};
}

export function openQuery(options: QueryOptions, context: CalleeContext): Callee {
  const { query, params, one } = options;
  if (isProcedure(query)) return openProcedure(options, context);
  const declared = declaredNames(params, context.expectation);
  // A change to several rows is undone, where one was meant.
  const guarded = one && /^\s*(?:insert|update|delete|merge)\b/i.test(query);
  let statement: ReturnType<typeof withPlaceholders> | undefined;

  function valueOf(name: string, fields: Record<string, unknown>): unknown {
    const field = Object.hasOwn(fields, name) ? name : named(name, Object.keys(fields), String);
    if (field !== undefined) return fields[field];
    if (named(name, declared, String)) return null;
    throw new HubError("sql.no_field", `the body has no field for :${name}`, {
      remedy: "Give the value under params, where one that is absent is null.",
    });
  }

  return calleeOf(context, (connection, { body }, committing) => {
    const { sql, names } = (statement ??= withPlaceholders(query, connection));
    const bound = boundOf(names.map((name) => valueOf(name, fieldsOf(body))));
    const run = async () => {
      const result = await connection.run(sql, ...bound, context.limits.record);
      // ODBC tells no columns where a change has matched no row.
      const hasRows = result.fields.length > 0 || (result.count === 0 && /\breturning\s+[\w*"]/i.test(sql));
      return hasRows ? rowsOf(result, one, context) : { count: result.count };
    };
    if (guarded) return inTransaction(connection, committing, run);
    committing();
    return run();
  });
}

function openProcedure({ query, one }: QueryOptions, context: CalleeContext): Callee {
  return calleeOf(context, async (connection, { body }, committing) => {
    const given = Object.entries(fieldsOf(body)).filter(([, value]) => value !== undefined);
    const bound = boundOf(given.map(([, value]) => value));
    committing();
    const result = await connection.call(
      query,
      given.map(([name]) => name),
      ...bound,
      context.limits.record,
    );
    const out = result.out && (rowsOf(result.out, true, context) as object);
    if (result.fields.length === 0) return out ?? {};
    const rows = rowsOf(result, one, context);
    return out ? { ...out, rows } : rows;
  });
}
