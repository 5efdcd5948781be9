import type { Connection } from "../../adapters/sql/dialect.ts";
import { pagesOf } from "../../adapters/sql/read/bodies.ts";
import { readFamily } from "../../adapters/sql/read/pages.ts";
import { allOf, orderOf } from "../../adapters/sql/read/tables.ts";
import type { Watch } from "../../adapters/sql/write/watch.ts";
import type { Fields } from "../../message/message.ts";
import type { Member } from "./member.ts";

/** Pages by the primary key keep no writer waiting while the reader works. Nor does PostgreSQL's stream, which is quicker. */
export async function* scanOf(
  watch: Watch,
  describe: (connection: Connection) => Promise<Member>,
): AsyncGenerator<Fields[]> {
  const lease = await watch.lease({ alone: true });
  try {
    const { family, columns, unpad } = (await lease.use(describe)).ids;
    const { table, lists, expectation } = family;
    const key = table.key.length > 0 ? table.key : columns.map(({ name }) => name);
    const { fields, content } = await lease.use((connection) =>
      lists.length > 0 || (table.key.length > 0 && connection.dialect !== "postgres")
        ? readFamily(connection, { ...family, table: { ...table, key } })
        : connection.read(`select ${allOf(connection, table)} from ${table.sql} t${orderOf(connection, table)}`),
    );
    const pages = pagesOf(fields, content, expectation);
    for (let page; !(page = await lease.use(() => pages.next())).done;) {
      if (unpad) page.value.forEach(unpad);
      yield page.value;
    }
  } finally {
    await lease.end();
  }
}
