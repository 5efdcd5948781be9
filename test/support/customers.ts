import Database from "better-sqlite3";
import { Project } from "./cli.ts";

const YAML = `
systems: { crm: "sqlite:crm.db", erp: "sqlite:erp.db" }
objects:
  Customer:
    fields: { name: string, email: string?, city: string?, limit: decimal?, iban: { type: string?, sensitive: true } }
syncs:
  customers:
    object: Customer
    match: [email]
    members:
      crm: { system: crm, table: contacts, id: id, changes: trigger, fields: { email: mail, iban: account } }
      erp: { system: erp, table: kunden, id: [mandant, nr], changes: trigger }
`;

const TABLES = {
  crm: `contacts (id integer primary key autoincrement, name text, mail text, city text, "limit" text, account text)`,
  erp: `kunden (mandant text not null default '001', nr text not null default (hex(randomblob(6))), name text,
    email text, city text, "limit" text, iban text, primary key (mandant, nr))`,
};

/** The sync `customers`, between two SQLite files. `erp` has an id of two parts. */
export class Customers extends Project {
  constructor(more = "") {
    super(YAML + more);
    for (const member of ["crm", "erp"] as const) this.sql(member, `create table ${TABLES[member]}`);
  }

  /** The rows of a query; or else statements, in one transaction. */
  sql(member: "crm" | "erp", text: string): unknown[] {
    const db = new Database(this.path(`${member}.db`), { timeout: 30_000 });
    try {
      if (text.startsWith("select")) return db.prepare(text).pluck().all();
      db.exec(`begin immediate; ${text}; commit`);
      return [];
    } finally {
      db.close();
    }
  }

  /** Gives both members the same customers, `Customer 1` and on. Their ids are 1 and 001,K1. */
  fill(count: number): this {
    const each = `with recursive n(i) as (select 1 union all select i + 1 from n where i < ${count})`;
    const values = `'Customer ' || i, 'c' || i || '@example.com', 'Kiel', '100', 'CANARY-' || i from n`;
    this.sql("crm", `${each} insert into contacts select i, ${values}`);
    this.sql("erp", `${each} insert into kunden select '001', 'K' || i, ${values}`);
    return this;
  }

  /** After a first run: two edits of one field each of 1 and 2, an edit of 3 against its delete, and a double of 4. */
  quarrel(name = "Ann"): void {
    this.sql(
      "crm",
      `update contacts set name = '${name}', city = 'Bonn' where id = 1;
       update contacts set account = 'CANARY-A' where id = 2;
       update contacts set "limit" = '12345678901234567890.5' where id = 3;
       insert into contacts (id, name, mail) values (9001, 'Double', 'C4@example.com')`,
    );
    this.sql(
      "erp",
      `update kunden set name = 'Anne' where nr = 'K1';
       update kunden set iban = 'CANARY-B' where nr = 'K2';
       delete from kunden where nr = 'K3'`,
    );
  }
}
