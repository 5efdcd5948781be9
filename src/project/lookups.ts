import { type FormatChoice, nextSound } from "../formats/format.ts";
import { loadCodec } from "../formats/registry.ts";
import { HubError, quote } from "../message/errors.ts";
import type { Limits } from "../message/limits.ts";
import { isFields } from "../message/message.ts";
import { packValue, type Lookups } from "../runtime/lookups.ts";
import type { Entry } from "./entry.ts";
import { readFormat } from "./formats.ts";
import { lookupFileOptions } from "./schemas.ts";
import { projectPath } from "./snapshot.ts";

type Table = Lookups[string];

export async function readLookups(entries: Map<string, Entry>, limits: Limits): Promise<Lookups> {
  const tables: [string, Table][] = [];
  for (const [name, entry] of entries) tables.push([name, await readLookup(entry, limits)]);
  return Object.fromEntries(tables);
}

async function readLookup(entry: Entry, limits: Limits): Promise<Table> {
  if (typeof entry.value === "string") return readFile(entry, { file: entry.value }, limits);
  if (!isFields(entry.value)) {
    entry.label.fault("project.invalid", `the lookup ${entry.name} must be codes with their values, or a CSV file`);
    return [];
  }
  // An inline table may have the code "file" too.
  const { file } = entry.value;
  if (typeof file !== "string" || !/\.\w+$/.test(file)) {
    return entry.members().map((member) => [member.name, packValue(member.exact)]);
  }
  const options = entry.parse(lookupFileOptions);
  return options ? readFile(entry, options, limits) : [];
}

async function readFile(entry: Entry, options: { file: string; key?: string; value?: string }, limits: Limits) {
  const { root, files, faults } = entry.file.context;
  const place = entry.at("file");
  if (!files.has(options.file)) {
    if (place.standIn) place.requireVariables();
    else place.fault("project.missing_file", `there is no file ${place.typed}`);
    return [];
  }
  const implied = { type: /\.tsv$/i.test(options.file) ? "tsv" : "csv" };
  const format = readFormat(entry.get("format"), implied) ?? implied;
  const file = projectPath(root, options.file);
  const table = new Map<string, { value: unknown; line: number }>();
  try {
    for (const { row, line } of await readRows(files.read(file), format, limits)) {
      const columns = Object.keys(row);
      const { key = columns[0], value } = options;
      for (const [option, column] of Object.entries({ key, value })) {
        if (column === undefined || columns.includes(column)) continue;
        entry.at(option).unknown("column", column, columns);
        return [];
      }
      const others = columns.filter((column) => column !== key);
      const code = (row[key] as string | null) ?? "";
      const first = table.get(code);
      if (first)
        throw new HubError("project.duplicate", `the code ${quote(code)} is on line ${first.line} too`, { line });
      table.set(code, { value: value !== undefined || others.length === 1 ? row[value ?? others[0]] : row, line });
    }
  } catch (error) {
    if (!(error instanceof HubError)) throw error;
    const { code, message, remedy, line = 1 } = error;
    faults.push({ file, line, column: 1, code, message: `lookup ${entry.name}: ${message}`, remedy });
  }
  return [...table].map(([code, { value }]): Table[number] => [code, value]);
}

async function readRows(content: Buffer, format: FormatChoice, limits: Limits) {
  const codec = await loadCodec(format.type);
  const expectation = { objects: {}, limits };
  const scanner = codec.scanner(format, expectation);
  return [...scanner.push(Buffer.from(content)), ...scanner.end()].flatMap((chunk) => {
    const reader = codec.reader(chunk, expectation);
    return Array.from({ length: chunk.count }, () => ({
      row: nextSound(reader) as Record<string, unknown>,
      line: reader.line,
    }));
  });
}
