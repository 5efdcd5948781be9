import { HubError } from "../../message/errors.ts";
import { type Fields, isFields, list, setField } from "../../message/message.ts";
import { describeValue } from "../../objects/breach.ts";
import { looseName } from "../csv/columns.ts";
import type { Writer } from "../format.ts";
import type { Sink } from "../sink.ts";
import type { Grouping } from "./codec.ts";
import { type Branch, isAmong, type LayoutOptions } from "./options.ts";
import { groupKey, own, textOf } from "./rows.ts";

function unwritable(message: string, field?: string): HubError {
  return new HubError("rows.unwritable", message, { field, remedy: "Give the body that shape in a map." });
}

function fieldsAt(value: unknown, path: string): Fields {
  if (isFields(value)) return value;
  throw unwritable(`${path || "the body"} is ${describeValue(value)}, not a record of fields`, path || undefined);
}

function without(fields: Fields, names: string[]): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => !names.includes(name)));
}

/** A row for each item, with the record's own fields in each. `rows` takes a list. */
export function groupWriter({ by, into }: Grouping, rows: Writer): Writer {
  return {
    get head() {
      return rows.head;
    },
    write(body, sink) {
      const record = fieldsAt(body, "");
      const shared = without(record, [into]);
      if (!Object.hasOwn(record, into)) throw unwritable(`the body has no list ${into} to make rows of`, into);
      if (groupKey(shared, by) === "") throw unwritable(`the body has no ${by.join(" or ")} for its rows`, by[0]);
      const flat = list(record[into]).map((item, at) => {
        const row = fieldsAt(item, `${into}[${at}]`);
        const clash = Object.keys(row).find((name) => name in shared && textOf(row[name]) !== textOf(shared[name]));
        if (clash === undefined || !Object.hasOwn(shared, clash)) return { ...shared, ...row };
        throw unwritable(`${clash} and ${into}[${at}].${clash} differ, and would be one field of the row`, clash);
      });
      rows.write(flat.length > 0 ? flat : [shared], sink);
    },
  };
}

/** Each row, followed by those that it holds, in the order of the layouts. */
export function layoutsWriter(branches: Branch[], layouts: LayoutOptions[], writers: Writer[]): Writer {
  const indexes = [...branches.keys()];
  const tops = indexes.filter((at) => branches[at].parent < 0 && !branches[at].skip);
  const held = indexes.map((layout) => indexes.filter((at) => branches[at].parent === layout));
  const tests = layouts.map(({ when }) => Object.entries(when ?? {}));
  const given = (row: Fields, name: string) =>
    textOf(own(row, name) ?? Object.entries(row).find(([key]) => looseName(key) === looseName(name))?.[1]);
  // A number has lost the zeros that its value in `when` may have.
  const agrees = (text: string, values: string[]) =>
    isAmong(text, values) || values.some((value) => value.replace(/^0+(?=\d+$)/, "") === text);

  function write(value: unknown, layout: number, path: string, sink: Sink): void {
    const record = fieldsAt(value, path);
    const within = (name: string) => (path ? `${path}.${name}` : name);
    const inner = held[layout].map((at) => branches[at].name);
    const row = without(record, inner);
    for (const [name, values] of tests[layout]) {
      const text = given(row, name);
      if (text === "") setField(row, name, values[0].replace(/(?<=.)\*$/, ""));
      else if (!agrees(text, values)) {
        throw unwritable(`${within(name)} must be ${values.join(" or ")} in a row of ${branches[layout].name}`, name);
      }
    }
    try {
      writers[layout].write(row, sink);
    } catch (error) {
      if (!(error instanceof HubError) || !path) throw error;
      const { code, message, remedy, field } = error;
      throw new HubError(code, `${path}: ${message}`, { remedy, field: field && within(field) });
    }
    for (const at of held[layout]) {
      const { name, occurs } = branches[at];
      const items = list(own(record, name));
      if (occurs === "one" ? items.length !== 1 : occurs === "optional" && items.length > 1) {
        throw unwritable(`${within(name)} must be one row, and is ${items.length}`, within(name));
      }
      items.forEach((item, index) => write(item, at, within(occurs === "many" ? `${name}[${index}]` : name), sink));
    }
  }

  return {
    head: "",
    write(body, sink) {
      const record = fieldsAt(body, "");
      const fits = (at: number) => tests[at].every(([name, values]) => agrees(given(record, name), values));
      const layout = tops.length === 1 ? tops[0] : tops.find(fits);
      if (layout !== undefined) return write(record, layout, "", sink);
      throw unwritable(`the body matches the when of none of ${tops.map((at) => branches[at].name).join(", ")}`);
    },
  };
}
