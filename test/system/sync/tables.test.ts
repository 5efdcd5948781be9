import { expect, test } from "vitest";
import { Project, stop, until, upTo } from "../../support/cli.ts";
import { describeEngines, mariadb, postgres, sqlite, type Database, type Engine } from "../../support/databases.ts";
import { capitals, counter } from "../../support/link-suite.ts";
import { odbcPostgres } from "../../support/odbc.ts";

// The member `erp` is on the engine that is tested, and `crm` is a SQLite file with other names and other ids.

const OBJECTS = `objects:
  Customer:
    fields: { name: string, email: string?, credit: decimal?, addresses: "Address[]?" }
  Address: { key: kind, fields: { kind: string, city: string } }
  Order:
    fields: { item: string, customer: { type: ref, to: Customer } }
`;

const ERP = (engine: Engine) => `
  create table kunde (nr ${counter(engine)}, name varchar(40) not null, mail varchar(40), credit decimal(12,2) check (credit >= 0), version integer);
  create table ort (id ${counter(engine)}, kunde integer not null references kunde (nr), kind varchar(10), city varchar(20));
  create table auftrag (id ${counter(engine)}, code varchar(10) unique, item varchar(20), customer integer references kunde (nr), version integer);
  ${capitals(engine, "kunde", "name")}`;

const CRM = `pragma journal_mode = wal;
  create table contact (id integer primary key autoincrement, name text not null, email text, credit decimal);
  create table address (id integer primary key, contact integer not null references contact (id), kind text, city text);
  create table sale (id integer primary key, item text, customer integer references contact (id));
  insert into sqlite_sequence values ('contact', 100)`;

async function pair(engine: Engine, changes: string | undefined) {
  const [erp, crm] = await Promise.all([engine.database(), sqlite.database()]);
  await Promise.all([erp.sql(ERP(engine)), crm.sql(CRM)]);
  const how = changes ? `changes: ${changes}` : "schedule: every 1s";
  const project = new Project(`systems: ${JSON.stringify({ erp: erp.url, crm: crm.url })}
${OBJECTS}syncs:
  customers:
    object: Customer
    match: [email]
    members:
      erp: { system: erp, table: kunde, id: nr, ${how}, fields: { email: mail }, children: { addresses: { table: ort, on: { kunde: nr } } } }
      crm: { system: crm, table: contact, id: id, changes: trigger, children: { addresses: { table: address, on: { contact: id } } } }
  orders:
    object: Order
    members:
      erp: { system: erp, table: auftrag, id: code, ${how}, in: { fields: { item: body.item, customer: body.customer } }, out: { fields: { code: '"A" + key', item: body.item, customer: body.customer } } }
      crm: { system: crm, table: sale, id: id, changes: trigger }
`);
  const settle = async () => {
    const { code, stdout, stderr } = await project.cli("run", "--json");
    expect(code, stdout + stderr).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({ suspended: 0, waiting: 0 });
  };
  return { erp, crm, project, settle };
}

const lines = async (db: Database, sql: string) => (await db.sql(sql)).map((row) => row.join(" ").trim()).sort();
const kunden = (db: Database) => lines(db, "select name, kind, city from kunde left join ort on kunde = nr");
const contacts = (db: Database) =>
  lines(db, "select name, kind, city from contact c left join address on contact = c.id");
const many = (count: number) =>
  upTo(count)
    .map((n) => `('N${n}', '${n}@example.com')`)
    .join();

const WAYS: [Engine, (string | undefined)[]][] = [
  [sqlite, ["trigger", "{ column: version }", undefined]],
  [postgres, ["log", "trigger", "{ column: version }"]],
  [mariadb, ["log", "trigger", "{ column: version }"]],
  [odbcPostgres, ["trigger"]],
];

for (const [only, ways] of WAYS) {
  describeEngines([only], "a sync of tables", (engine) => {
    test.each(ways)("carries records, children and references both ways, by %s", async (changes) => {
      const { erp, crm, project, settle } = await pair(engine, changes);
      await erp.sql(`insert into kunde (name, mail, version) values ('ann', 'ann@example.com', 1), ('bob', 'bob@example.com', 1);
        insert into ort (kunde, kind, city) values (1, 'home', 'Bonn'), (1, 'work', 'Ulm'), (2, 'shop', 'Kiel');
        insert into auftrag (code, item, customer, version) values ('X1', 'nails', 2, 1), ('X2', 'glue', 1, 1)`);
      await crm.sql(`insert into contact (name, email, credit) values ('BOB', 'bob@example.com', null), ('Cy', 'cy@example.com', 1.005);
        insert into address (contact, kind, city) values (102, 'home', 'Jena'); insert into sale (item, customer) values ('tape', 102)`);
      await settle();
      expect(await kunden(erp)).toEqual(["ANN home Bonn", "ANN work Ulm", "BOB shop Kiel", "CY home Jena"]);
      expect(await contacts(crm)).toEqual(["ANN home Bonn", "ANN work Ulm", "BOB shop Kiel", "Cy home Jena"]);
      const sales = () => lines(crm, "select item, name from sale join contact c on c.id = customer");
      expect(await sales()).toEqual(["glue ANN", "nails BOB", "tape Cy"]);
      expect(await lines(erp, "select item, name from auftrag join kunde on nr = customer")).toContain("tape CY");

      // Children alone: one is deleted, one moves to another parent. And a row goes whose id is not its primary key.
      await erp.sql(`delete from ort where city = 'Bonn'; update ort set kunde = 1 where city = 'Kiel';
        delete from auftrag where code = 'X1'; update kunde set mail = 'cy@example.org', version = 2 where name = 'CY'`);
      await crm.sql(
        "update address set city = 'Hof' where city = 'Jena'; update contact set name = 'Bobby' where id = 101",
      );
      const [[jena]] = await erp.sql("select id from ort where city = 'Jena'");
      await settle();
      expect(await kunden(erp)).toEqual(["ANN shop Kiel", "ANN work Ulm", "BOBBY", "CY home Hof"]);
      expect(await contacts(crm)).toEqual(["ANN shop Kiel", "ANN work Ulm", "Bobby", "Cy home Hof"]);
      expect(await erp.sql("select id from ort where city = 'Hof'")).toEqual([[jena]]);
      expect(await lines(crm, "select email, credit from contact where id = 102")).toEqual(["cy@example.org 1.005"]);
      expect(await sales()).toEqual(["glue ANN", "tape Cy"]);
      expect(await project.cli("reconcile", "customers")).toMatchObject({ code: 0 });
    });

    test("suspends a refused record alone, until an edit passes", async () => {
      const { erp, crm, project, settle } = await pair(engine, ways[0]);
      await crm.sql("insert into contact (name, credit) values ('a', 1), ('b', -1), ('c', 1)");
      expect(await project.run()).toMatchObject({ exit: 2, suspended: 1, waiting: 0 });
      expect(await kunden(erp)).toEqual(["A", "C"]);
      await crm.sql("update contact set credit = 2 where name = 'b'");
      await settle();
      expect(await kunden(erp)).toEqual(["A", "B", "C"]);
    });
  });
}

test.each(["erp", "erp/addresses"])(
  "word of a new record from %s, heard after its delete, does not bring it back",
  async (flow) => {
    const { erp, crm, project, settle } = await pair(sqlite, "trigger");
    await settle();
    // A rule holds the words up, and then one alone is told again.
    const [free, strict] = ["{ name: string, email", "{ name: { type: string, maxLength: 3 }, email"];
    project.edit(free, strict);
    await erp.sql(
      "insert into kunde (name) values ('fleeting'); insert into ort (kunde, kind, city) values (1, 'home', 'Bonn')",
    );
    expect(await project.run()).toMatchObject({ exit: 2 });
    const [{ id }] = await project.messages("--flow", `customers/from/${flow}`);
    await project.json("messages", "terminate", "--all");
    await erp.sql("delete from ort; delete from kunde");
    project.edit(strict, free);
    await settle();
    await project.json("messages", "resubmit", id);
    await settle();
    expect(await contacts(crm)).toEqual([]);
  },
);

describeEngines([postgres, mariadb], "a sync of tables in trouble", (engine) => {
  test("catches up with a member that was down", async () => {
    const { erp, crm, project, settle } = await pair(engine, "log");
    await crm.sql(`insert into contact (name, email) values ${many(2)}`);
    await settle();
    const hub = await project.serve();
    await engine.outage!.crash();
    await crm.sql("update contact set name = 'Late' where id = 101; insert into contact (name) values ('New')");
    await until(async () => (await project.messages("--flow", "customers/to/erp", "--state", "waiting")).length > 0);
    await engine.outage!.start();
    await erp.sql("update kunde set name = 'back' where name = 'N2'");
    await expect.poll(() => contacts(crm), { timeout: 60_000 }).toEqual(["BACK", "Late", "New"]);
    await expect.poll(() => kunden(erp), { timeout: 60_000 }).toEqual(["BACK", "LATE", "NEW"]);
    await stop(hub);
  });

  test.each(["log", "trigger"])(
    "keeps the others' records after a truncate, by %s, until that is confirmed",
    async (changes) => {
      const { erp, crm, project, settle } = await pair(engine, changes);
      await erp.sql(`insert into kunde (name) values ('a'); insert into ort (kunde, kind, city) values (1, 'home', 'Bonn');
      insert into auftrag (code, item, customer) values ('X1', 'nails', 1), ('X2', 'glue', 1)`);
      await settle();
      await erp.sql(
        "truncate table auftrag; truncate table ort; insert into auftrag (id, code, item, customer) values (3, 'X3', 'tape', 1)",
      );
      expect((await project.cli("run")).stderr).toContain("[capture.truncated]");
      expect(await lines(crm, "select item from sale")).toEqual(expect.arrayContaining(["glue", "nails"]));
      for (const flow of ["orders/from/erp", "customers/from/erp/addresses"])
        await project.json("capture", "confirm", flow);
      await settle();
      expect(await lines(crm, "select item from sale")).toEqual(["tape"]);
      expect(await contacts(crm)).toEqual(["A"]);
    },
  );
});

describeEngines([postgres], "a hub that is killed while a member commits its new records", (engine) => {
  test.each(["commits", "rolls back"])("makes no duplicate if the member then %s", async (outcome) => {
    const { erp, crm, project, settle } = await pair(engine, "log");
    await crm.sql("insert into contact (name) values ('N0')");
    await settle();
    // The commit waits for a lock that the test holds.
    await erp.sql(`create function gate() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock(1); return null; end';
      create constraint trigger gate after update on crossdock_ledger initially deferred for each row execute function gate()`);
    const holder = await erp.session();
    await holder.sql("select pg_advisory_lock(1)");
    // Without an address to match them by.
    await crm.sql(
      `insert into contact (name) values ${upTo(20)
        .map((n) => `('N${n}')`)
        .join()}`,
    );
    const hub = project.start(["run"]);
    const waiting = "select pid from pg_stat_activity where wait_event = 'advisory' and query = 'commit'";
    const [pid] = await until(async () => (await erp.sql(waiting))[0]);
    await stop(hub, "SIGKILL");
    if (outcome === "rolls back") await erp.sql(`select pg_terminate_backend(${pid})`);
    await holder.sql("select pg_advisory_unlock(1)");
    await until(async () => (await erp.sql(`select 1 from pg_stat_activity where pid = ${pid}`)).length === 0);
    expect(await kunden(erp)).toHaveLength(outcome === "commits" ? 21 : 1);
    await settle();
    expect(await contacts(crm)).toHaveLength(21);
    expect(await kunden(erp)).toEqual(await contacts(crm));
  });
});

describeEngines([sqlite, mariadb], "a hub that is killed again and again", (engine) => {
  test("makes each record once", async () => {
    const { erp, crm, project, settle } = await pair(engine, "trigger");
    await settle();
    const count = async () => Number((await erp.sql("select count(*) from kunde"))[0][0]);
    for (const round of upTo(3)) {
      await crm.sql(
        `insert into contact (name) values ${upTo(500)
          .map((n) => `('N${round}.${n}')`)
          .join()}`,
      );
      const hub = project.start(["run"]);
      await until(async () => (await count()) > 500 * (round - 1));
      await stop(hub, "SIGKILL");
    }
    await settle();
    expect(await contacts(crm)).toHaveLength(1500);
    expect(await kunden(erp)).toEqual(await contacts(crm));
  });
});

describeEngines([postgres], "many records that a sync inserts", (engine) => {
  test("are not told back to it, unlike all else that their transaction does", async () => {
    const [erp, crm] = await Promise.all([engine.database(), sqlite.database()]);
    await crm.sql(`${CRM}; insert into contact (name, email) values ${many(80)}`);
    await erp.sql(`create table kunde (note text, nr serial primary key, name text, email text);
      create function more() returns trigger language plpgsql as $$ begin
        if new.name = 'N7' then insert into kunde (name, email) values ('Twin', 'twin@example.com'); end if;
        if new.name = 'N9' then update kunde set name = 'Late' where nr = new.nr; end if;
        return null;
      end $$;
      create constraint trigger more after insert on kunde initially deferred for each row execute function more()`);
    const project = new Project(`systems: ${JSON.stringify({ erp: erp.url, crm: crm.url })}
objects: { Customer: { fields: { name: string, email: string } } }
syncs:
  customers:
    object: Customer
    members:
      erp: { system: erp, table: kunde, id: nr, changes: log }
      crm: { system: crm, table: contact, id: id, changes: trigger }
flows:
  audit: { from: { system: erp, table: kunde, changes: log }, to: { file: audit.ndjson } }
`);
    const hub = await project.serve();
    const names = (db: Database, table: string) => lines(db, `select name from ${table}`);
    await expect.poll(() => names(crm, "contact")).toEqual(expect.arrayContaining(["Twin", "Late"]));
    await expect.poll(() => project.read("audit.ndjson").trim().split("\n").length).toBe(82);
    await stop(hub);
    expect(await names(crm, "contact")).toEqual(await names(erp, "kunde"));
    expect(await names(crm, "contact")).toHaveLength(81);
    const told = await project.json("messages", "list", "--flow", "customers/from/erp");
    expect(told).toHaveLength(2);
  });
});
