import type { Connection } from "../../adapters/sql/dialect.ts";
import { readFamily } from "../../adapters/sql/read/pages.ts";
import { allOf } from "../../adapters/sql/read/tables.ts";
import type { Watch } from "../../adapters/sql/write/watch.ts";
import type { Chunk } from "../../formats/format.ts";
import { RowReader } from "../../formats/rows/reader.ts";
import { RowScanner } from "../../formats/rows/scanner.ts";
import type { Fields } from "../../message/message.ts";
import type { Member } from "./member.ts";

/** Pages by the primary key hold no lock and no snapshot while the reader works, however long that takes. */
export async function* scanOf(
  watch: Watch,
  describe: (connection: Connection) => Promise<Member>,
): AsyncGenerator<Fields[]> {
  const lease = await watch.lease({ alone: true });
  try {
    const { family, columns } = (await lease.use(describe)).ids;
    const { table, lists, expectation } = family;
    const key = table.key.length > 0 ? table.key : columns.map(({ name }) => name);
    const { fields, content } = await lease.use((connection) =>
      table.key.length + lists.length > 0
        ? readFamily(connection, { ...family, table: { ...table, key } })
        : connection.read(`select ${allOf(connection, table)} from ${table.sql} t`),
    );
    const scanner = new RowScanner({ fields }, expectation);
    const recordsOf = (chunk: Chunk) => {
      const reader = new RowReader(chunk, expectation);
      return Array.from({ length: chunk.count }, () => reader.next());
    };
    const pieces = content[Symbol.asyncIterator]();
    for (let piece; !(piece = await lease.use(() => pieces.next())).done;)
      for (const chunk of scanner.push(piece.value)) yield recordsOf(chunk);
    for (const chunk of scanner.end()) yield recordsOf(chunk);
  } finally {
    await lease.end();
  }
}
