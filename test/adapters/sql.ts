import { mkdirSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { until, type Project } from "../support/cli.ts";
import { destinationSuite, type Receiver } from "./conformance.ts";

const NAMES = ["n", "k", "zip", "big", "fine", "at", "text", "none", "__proto__"];
/** Those whose text is their JSON. */
const BARE = ["n", "big", "fine", "__proto__"];

/** A trigger refuses the row whose number is in `refused`. */
function database(key: string, to: string): (project: Project) => Receiver {
  return (project) => {
    const path = project.path("db/test.db");
    const open = <T>(work: (db: Sqlite.Database) => T) => {
      const db = new Sqlite(path);
      try {
        return work(db);
      } finally {
        db.close();
      }
    };
    mkdirSync(project.path("db"));
    const columns = NAMES.map((name) => `"${name}" ${name === "n" ? `int ${key}` : "text"}`);
    open((db) =>
      db.exec(`create table records (${columns.join()}); create table refused (n);
        create trigger refuse before insert on records when new.n in (select n from refused) begin select raise(abort, 'no'); end`),
    );
    // A transaction of the hub's needs this thread to end, so a wait that blocks would be for ever.
    const change = (statements: string) =>
      until(() => {
        try {
          return open((db) => db.exec(`pragma busy_timeout = 0; begin exclusive; ${statements}; commit`));
        } catch (error: any) {
          if (error.code !== "SQLITE_BUSY") throw error;
        }
      }).then(() => {});
    const rename = (from: string, to: string) => change(`alter table ${from} rename to ${to}`);
    return {
      systems: `db: "sqlite:${path}"`,
      to: `system: db, ${to}`,
      arrived: () =>
        open((db) => db.prepare("select * from records order by rowid").raw().all() as (string | null)[][]).map(
          (row) => {
            const cells = row.map(
              (cell, at) => `"${NAMES[at]}":${BARE.includes(NAMES[at]) ? cell : JSON.stringify(cell)}`,
            );
            return `{${cells.filter((_, at) => row[at] !== null || NAMES[at] === "none").join()}}`;
          },
        ),
      setDown: (down) => (down ? rename("records", "away") : rename("away", "records")),
      refuse: (n) => change(`delete from refused; insert into refused values (${n ?? null})`),
    };
  };
}

destinationSuite("table", "table, with a key", database("primary key", "table: records"));
destinationSuite("table", "table, without a key", database("", "table: records"));
destinationSuite(
  "query",
  "query",
  database(
    "",
    `query: "insert into records values (${NAMES.map((_, at) => `:p${at}`).join(", ")})", params: { ${NAMES.map((name, at) => `p${at}: 'Object.hasOwn(body, "${name}") ? body["${name}"] : null'`).join(", ")} }`,
  ),
);
