import { engineOf, SqlError, type Connection } from "../dialect.ts";

/**
 * Does `work`, and throws now what a deferred constraint would make the commit throw, so that it costs one record and
 * not all. Where that check is dear, it is made only when one is `suspected`.
 */
export async function checkingDeferred(
  connection: Connection,
  work: () => Promise<void>,
  suspected: boolean,
): Promise<void> {
  const engine = engineOf(connection);
  if (engine === "sqlite" && suspected) {
    const dangling = async () =>
      Number((await connection.run("select count(*) from pragma_foreign_key_check")).rows[0][0]);
    const before = await dangling();
    await work();
    if ((await dangling()) > before) throw new SqlError("refused", "FOREIGN KEY constraint failed");
    return;
  }
  await work();
  const check = ["set constraints all immediate", "set constraints all deferred"];
  if (connection.dialect === "postgres") await connection.run(check.join("; "));
  else if (suspected && (engine === "postgres" || engine === "oracle"))
    for (const sql of check) await connection.run(sql);
}
