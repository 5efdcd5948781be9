import { dossierOf, importPairs, PairColumns, xref } from "../admin/syncs/index.ts";
import type { Pair } from "../admin/syncs/pairs.ts";
import { type FormatChoice, nextSound } from "../formats/format.ts";
import { findFormat } from "../formats/registry.ts";
import { HubError, problemOf } from "../message/errors.ts";
import { limitError, type Limits } from "../message/limits.ts";
import { isFields } from "../message/message.ts";
import { keepHeapsSmall } from "../world/memory.ts";
import { revealing, withOffice, type LocalOffice, type Revealing } from "./office.ts";
import { inWords, number, plural, print, printError, table, type Common } from "./output.ts";
import { chunksIn } from "./read.ts";
import { formatOf } from "./read-command.ts";
import { idInWords } from "./sync-words.ts";

interface Importing extends Common, Revealing {
  format?: string;
  encoding?: string;
  delimiter?: string;
  verify: boolean;
  dryRun?: boolean;
}

export function lookUp(sync: string, member: string, id: string[], options: Common & Revealing): Promise<void> {
  return withOffice(options, async (office) => {
    const found = await xref(await dossierOf(revealing(office, options), sync), member, id);
    if (options.json) return print(JSON.stringify(found));
    const ids = Object.entries(found.ids).map(([name, id]) => [name, idInWords(id)]);
    print(table([["hub key", `${found.hub}${found.deleted ? " (deleted)" : ""}`], ...ids]));
  });
}

async function* pairsIn(
  file: string,
  format: FormatChoice,
  columns: PairColumns,
  limits: Limits,
): AsyncGenerator<Pair[]> {
  const { object } = columns;
  const expectation = { objects: { [object.name]: object }, object: object.name, limits };
  let rows = 0;
  try {
    for await (const { chunk, codec } of chunksIn(file, format, expectation, (problem) =>
      printError(inWords(problem)),
    )) {
      if (chunk.count === 0) throw limitError("record", limits);
      const reader = codec.reader(chunk, expectation);
      yield Array.from({ length: chunk.count }, () => {
        const row = nextSound(reader);
        const fields = isFields(row) ? row : {};
        if (rows++ === 0) columns.need(Object.keys(fields));
        return columns.pairOf(fields, reader.line);
      });
    }
  } catch (cause) {
    const { code, error, remedy } = problemOf(cause, "file.unreadable");
    throw code === "file.unreadable" ? cause : new HubError(code, `${file}: ${error}`, { remedy, cause });
  }
  if (rows === 0) throw new HubError("xref.no_pairs", `${file} has no pairs`);
}

export async function importFile(sync: string, file: string, options: Importing): Promise<void> {
  const { verify, dryRun = false } = options;
  const named = findFormat({ name: file })?.type ?? "text";
  const format = await formatOf(named === "text" ? "pairs.csv" : file, options);
  async function work(office: LocalOffice): Promise<void> {
    const seeing = revealing(office, options);
    const columns = new PairColumns((await dossierOf(office, sync)).sync);
    const pairs = pairsIn(file, format, columns, (await office.release()).limits);
    const outcome = await importPairs(seeing, sync, pairs, { verify, dryRun });
    const { rows, paired, known, faulty, faults } = outcome;
    if (faulty > 0) process.exitCode = 1;
    if (options.json) return print(JSON.stringify({ ok: faulty === 0, ...outcome }));
    if (faulty === 0) {
      print(
        `${plural(paired, "pair")} ${dryRun ? "would be " : ""}imported${known > 0 ? `, ${number(known)} known already` : ""}`,
      );
      if (office.stopped && paired > 0 && !dryRun)
        print(`To see what a run would make of them: crossdock reconcile ${sync}`);
      return;
    }
    faults.forEach(({ line, remedy, ...problem }, at) => {
      const fresh = faults.findIndex((other) => other.remedy === remedy) === at;
      printError(`${file}, line ${line}: ${inWords({ ...problem, remedy: fresh ? remedy : undefined })}`);
    });
    const first = faulty > faults.length ? `, of which these are the first ${faults.length}` : "";
    printError(`error: nothing was imported: ${plural(faulty, "fault")} in ${plural(rows, "row")}${first}`);
  }
  keepHeapsSmall();
  await withOffice(options, work, { create: !dryRun, connects: verify });
}
