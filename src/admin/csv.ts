import { loadCodec } from "../formats/registry.ts";
import { Sink } from "../formats/sink.ts";
import { defaultLimits } from "../message/limits.ts";

/** Rows as CSV that a spreadsheet runs nothing of, with its header even if there are none. */
export async function* csvOf<Row extends object>(
  columns: (keyof Row & string)[],
  rows: AsyncIterable<Row[]> | Row[][],
): AsyncGenerator<string> {
  const writer = (await loadCodec("csv")).writer({ columns }, { objects: {}, limits: defaultLimits }, true);
  const sink = new Sink();
  yield `${columns.join()}\n`;
  for await (const some of rows) {
    sink.length = 0;
    for (const row of some) writer.write(row, sink);
    yield sink.bytes.toString("utf8", 0, sink.length);
  }
}
