import { HubError, quote } from "../message/errors.ts";
import { copyBody, isFields, setField, type Draft, type Fields } from "../message/message.ts";
import { didYouMean } from "../message/nearest.ts";
import { compileCheckers, type Check, type Checker } from "../objects/checker.ts";
import { objectIn, type BusinessObject, type Field, type Objects } from "../objects/object.ts";
import { describe, fieldValue, keyOf } from "./values.ts";

/** What a member calls a canonical field. */
export interface Naming {
  field: string;
  own: string;
  /** The project has not named it, so the member may lack it. */
  assumed: boolean;
  within?: Naming[];
}

type Run = (body: unknown, message: Draft) => unknown;
type Convert = (value: Fields) => Fields;

// No object of a project has a space in its name.
const PART = "a part";

const messageWith = (key?: string | number) => ({ headers: {}, key: key?.toString() }) as Draft;
const NO_MESSAGE = messageWith();

/** What the functions of a `MemberProgram` are made of. */
export function memberRuntime(
  objects: Objects,
  rules: () => Record<string, Check>,
  fail: (error: unknown, site: number) => Error,
) {
  let lenient: Record<string, Checker> | undefined;

  /** Checks those of an object's fields that a member has. `columns`: also those that are required may be absent. */
  function partChecker(name: string, carried: string[], assumed: string[], columns: boolean): Checker {
    const { fields } = objects[name];
    // Only where its absence would be an error, or would give a default that the member never held.
    const loose = fields.filter(
      (field) => assumed.includes(field.name) && (field.optional ? field.default !== undefined : columns),
    );
    const checkers = new Map<string, Checker>();
    return (body) => {
      let absent = "";
      for (const { name } of loose) if (valueAt(body as Fields, name) === undefined) absent += `${name}\n`;
      if (!checkers.has(absent)) {
        const kept = fields.filter(({ name }) => carried.includes(name) && !absent.split("\n").includes(name));
        const checks = kept.map((field) => [`${PART}.${field.name}`, rules()[`${name}.${field.name}`]]);
        const part = { ...objects[name], name: PART, fields: kept };
        checkers.set(
          absent,
          compileCheckers({ ...objects, [PART]: part }, { ...rules(), ...Object.fromEntries(checks) })[PART],
        );
      }
      checkers.get(absent)!(body);
    };
  }

  /** A copy of what the ledger holds, with its types. No rule applies: it has passed them, or no member has the field. */
  function typed(name: string, body: Fields): Fields {
    lenient ??= compileCheckers(Object.fromEntries(Object.values(objects).map((one) => [one.name, relaxed(one)])), {});
    const copy = copyBody(body) as Fields;
    lenient[name](copy);
    return copy;
  }

  /** A copy with nothing that the objects do not declare, such as the ids of a member's child rows. */
  function declared(fields: Field[], body: Fields): Fields {
    const copy = {};
    for (const { name, type } of fields) {
      const [value, inner] = [valueAt(body, name), objectIn(type)];
      if (value === undefined) continue;
      setField(
        copy,
        name,
        inner === undefined ? value : eachOf(value, (item) => declared(objects[inner].fields, item)),
      );
    }
    return copy;
  }

  const placing =
    <A extends unknown[], R>(site: number, run: (...args: A) => R) =>
    (...args: A): R => {
      try {
        return run(...args);
      } catch (error) {
        throw fail(error, site);
      }
    };

  return {
    $renameIn(name: string, naming: Naming[], columns: boolean, site: number): Convert {
      const names = (some: Naming[]) => some.map(({ field }) => field);
      const check = partChecker(name, names(naming), names(naming.filter(({ assumed }) => assumed)), columns);
      const rename = renamerIn(naming);
      return placing(site, (record) => {
        const body = rename(record);
        check(body);
        return body;
      });
    },
    $renameOut(name: string, naming: Naming[]): Convert {
      const rename = renamerOut(naming);
      return (body) => rename(typed(name, body));
    },
    /** `any`: the map is code, which may leave out any field. */
    $mapIn(name: string, reads: string[], run: Run, any: boolean, site: number): Convert {
      const check = partChecker(name, reads, any ? reads : [], true);
      const fields = objects[name].fields.filter((field) => reads.includes(field.name));
      return placing(site, (record) => {
        const body = declared(fields, recordOf(run(record, NO_MESSAGE)));
        check(body);
        return body;
      });
    },
    $mapOut: (name: string, run: Run, site: number) =>
      placing(site, (body: Fields, key?: string | number) => recordOf(run(typed(name, body), messageWith(key)))),
    /** `exact`: its letter case matters. */
    $withColumns(columns: { name: string; exact?: boolean; site: number }[], read: Convert): Convert {
      const spelled = columns.map(({ name }) => name);
      return (record) => {
        for (let at = 0; at < columns.length; at++) {
          if (Object.hasOwn(record, spelled[at])) continue;
          const { name, exact = false, site } = columns[at];
          spelled[at] = placing(site, findColumn)(record, name, exact);
        }
        return read(record);
      };
    },
    /** Operators look for a row by its id, which need not be its primary key. */
    $keyedBy(id: string[]): (message: Draft) => void {
      const pick = renamerIn(id.map((name) => ({ field: name, own: name, assumed: false })));
      return (message) => {
        const parts = Object.values(pick(message.body as Fields));
        if (!parts.some((part) => part instanceof Uint8Array)) message.key = keyOf(parts) ?? message.key;
      };
    },
    $ofCanonical: (name: string, run: Run) => (body: Fields) => run(typed(name, body), NO_MESSAGE),
    $ofRecord: (run: Run) => (record: Fields) => run(record, NO_MESSAGE),
  };
}

function relaxed(object: BusinessObject): BusinessObject {
  const fields = object.fields.map(({ name, type, sensitive, optional, default: given }) => ({
    name,
    type,
    sensitive,
    default: given ?? ("list" in type && !optional ? [] : undefined),
    optional: true,
  }));
  return { ...object, fields };
}

function findColumn(record: Fields, name: string, exact: boolean): string {
  const names = Object.keys(record);
  const found = exact ? undefined : names.find((one) => one.toLowerCase() === name.toLowerCase());
  if (found !== undefined) return found;
  throw new HubError("sync.no_column", `the row has no column ${quote(name)}${didYouMean(name, names)}`, {
    remedy: "Correct the name. `crossdock check --connect` finds all such slips at once.",
  });
}

function recordOf(result: unknown): Fields {
  if (isFields(fieldValue(result))) return result as Fields;
  throw new HubError("map.failed", `the result is ${describe(result)}, and must be a set of fields`);
}

function valueAt(fields: Fields, name: string): unknown {
  return Object.hasOwn(fields, name) ? fields[name] : undefined;
}

/** Converts a nested value, or each item of a list. The checker judges whatever else it is. */
function eachOf(value: unknown, convert: Convert): unknown {
  if (Array.isArray(value)) return value.map((item) => eachOf(item, convert));
  return isFields(value) ? convert(value) : value;
}

interface Move {
  from: string;
  to: string;
  inner?: Convert;
}

/**
 * Copies fields under other names. It is generated, because a name that is a variable makes each access several times as
 * slow. `seek` is asked for a field that is not there under its name.
 */
function mover(
  moves: Move[],
  copy: (value: unknown) => unknown,
  seek?: (record: Fields, at: number) => unknown,
): Convert {
  const lines = moves.map(({ from, to, inner }, at) => {
    const [source, target] = [JSON.stringify(from), JSON.stringify(to)];
    const value = inner ? `eachOf(value, moves[${at}].inner)` : 'typeof value === "object" ? copy(value) : value';
    return `value = ${from in Object.prototype ? `valueAt(record, ${source})` : `record[${source}]`};
      ${seek ? `if (value === undefined) value = seek(record, ${at});` : ""}
      if (value !== undefined) ${to === "__proto__" ? `setField(body, ${target}, ${value})` : `body[${target}] = ${value}`};`;
  });
  const scope = { moves, copy, seek, eachOf, valueAt, setField };
  const code = `return (record) => { const body = {}; let value; ${lines.join("\n")} return body; };`;
  // oxlint-disable-next-line typescript/no-implied-eval -- a name is only ever a string literal, quoted as JSON
  return new Function(...Object.keys(scope), code)(...Object.values(scope)) as Convert;
}

/** Like a table's writer, it takes a name in any letter case. */
function renamerIn(naming: Naming[]): Convert {
  const spelled = naming.map(({ own }) => own);
  const moves = naming.map(({ field, own, within }) => ({ from: own, to: field, inner: within && renamerIn(within) }));
  return mover(moves, copyBody, (record, at) => {
    const last = spelled[at];
    if (Object.hasOwn(record, last)) return record[last];
    const found = Object.keys(record).find(
      (name) => name.length === last.length && name.toLowerCase() === last.toLowerCase(),
    );
    return found === undefined ? undefined : record[(spelled[at] = found)];
  });
}

function renamerOut(naming: Naming[]): Convert {
  const moves = naming.map(({ field, own, within }) => ({ from: field, to: own, inner: within && renamerOut(within) }));
  return mover(moves, (value) => value);
}
