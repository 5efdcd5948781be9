import type { Cell } from "../../../formats/rows/cells.ts";
import { SqlError, type Connection } from "../dialect.ts";

const SKIPPED_TABLE = "1684";
const NAP_S = 0.05;
const NAPS_MAX = 200;

/**
 * The rows that the catalog has for one table. To a session that holds any lock, it hides a table that another is
 * changing, and only warns. That must not be taken for a table that is gone, or has no columns or key.
 */
export async function catalogRows(connection: Connection, sql: string, cells: Cell[]): Promise<Cell[][]> {
  for (let naps = 0; ; naps++) {
    const { rows } = await connection.run(sql, cells);
    if (rows.length > 0) return rows;
    const skipped = (await connection.run("show warnings")).rows.find(([, code]) => code === SKIPPED_TABLE);
    if (!skipped) return rows;
    // The other session may be waiting for this one.
    if (naps === NAPS_MAX) throw new SqlError("busy", skipped[2]!);
    await connection.run(`do sleep(${NAP_S})`);
  }
}
