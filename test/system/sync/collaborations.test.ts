import { readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { ndjson, Project, until } from "../../support/cli.ts";
import { corpus, describeCorpus } from "../../support/corpus.ts";
import { describeEngines, mariadb, postgres, sqlite } from "../../support/databases.ts";
import { withToken } from "../../support/login.ts";
import { filesOf } from "../../support/pages.ts";

async function made(template: string) {
  const project = new Project();
  await project.cli("init", "--template", template);
  const [checked, tested] = await Promise.all([project.json("check", "--connect"), project.json("test")]);
  expect([checked, tested]).toMatchObject([{ ok: true }, { ok: true, passed: 2 }]);
  const sql = (name: string, text: string) => {
    const database = new Sqlite(project.path(`${name}.db`));
    try {
      const statement = database.prepare(text);
      return statement.reader ? statement.raw().all() : [statement.run()];
    } finally {
      database.close();
    }
  };
  return { project, sql };
}

test("the customer template joins, copies and merges", async () => {
  const { project, sql } = await made("customer-sync");
  expect(await project.run()).toMatchObject({ exit: 0 });
  expect(await project.json("xref", "customers", "crm", "1")).toMatchObject({ ids: { crm: "1", erp: "5001" } });
  expect(sql("erp", "select name, city, phone from customers order by customer_no")).toEqual([
    ["Example Tools GmbH", "Hamburg", "+49 40 66969 001"],
    ["Demo Marine Inc.", "Boston", null],
    ["Sample Cycles SARL", "Lyon", "+33 4 65 71 00 01"],
  ]);

  sql("erp", "update customers set city = 'Bremen' where customer_no = 5001");
  sql("crm", "update addresses set street = 'Am Wall 2' where contact_id = 1 and type = 'billing'");
  sql("crm", "update contacts set credit_limit = 1 where contact_id = 1");
  sql("crm", "delete from phones where contact_id = 2 and type = 'main'");
  expect(await project.run()).toMatchObject({ exit: 0 });
  expect(sql("crm", "select type, street, city, zip, country from addresses where contact_id = 1 order by 1")).toEqual([
    ["billing", "Am Wall 2", "Bremen", "20457", "DE"],
    ["shipping", "Lagerweg 7", "Dresden", "01067", "DE"],
  ]);
  expect(sql("crm", "select credit_limit from contacts where contact_id = 1")).toEqual([[25000]]);
  expect(sql("erp", "select street, phone from customers order by customer_no")).toEqual([
    ["Am Wall 2", "+49 40 66969 001"],
    ["12 Dock Street", null],
    ["3 rue du Port", null],
  ]);
});

test("a name that was forgotten under fields is read once it is there", async () => {
  const { project, sql } = await made("customer-sync");
  project.edit("name: full_name", "company: null");
  expect(await project.run()).toMatchObject({ exit: 2 });
  project.edit("company: null", "name: full_name");
  await project.run();
  await project.json("messages", "resume", "--state", "suspended");
  expect(await project.run()).toMatchObject({ exit: 0 });
  const names = [["Demo Marine Inc."], ["Example Tools GmbH"], ["Sample Cycles SARL"]];
  expect(sql("erp", "select name from customers order by 1")).toEqual(names);
  expect(sql("crm", "select full_name from contacts order by 1")).toEqual(names);
});

test("the item template follows where and owns, and a flow waits for a new item's id", async () => {
  const { project, sql } = await made("item-sync");
  project.edit(
    "maps:",
    `flows:
  sales:
    from: { file: in/*.ndjson }
    steps:
      - xref: { sync: items, field: product, from: shop, to: erp, into: article }
      - xref: { sync: items, field: article, from: erp, to: hub, into: key }
      - xref: { sync: items, field: key, from: hub, to: shop }
    to: { file: out.ndjson }
maps:`,
  );
  expect(await project.run()).toMatchObject({ exit: 0 });
  const products = () => sql("shop", "select sku, cents from products order by 1");
  expect(products()).toEqual([
    ["00417", 35],
    ["00418", 495],
    ["GIFT-25", 2500],
  ]);
  expect(
    sql("erp", "select article_no, description from articles where article_no in ('00417', 'GIFT-25') order by 1"),
  ).toEqual([
    ["00417", "M8 x 40"],
    ["GIFT-25", "For any purchase"],
  ]);

  project.write("in/1.ndjson", ndjson([{ product: 50 }, { product: 1 }]));
  await project.serve();
  await project.untilMessages(1, "--code", "xref.unknown", "--state", "waiting");
  sql("shop", "insert into products values (50, 'NEW', 'New', null, null)");
  sql("shop", "update products set cents = 1 where id = 1");
  sql("erp", "update articles set active = false where article_no = '00418'");
  await until(() => project.records("out.ndjson").length === 2);
  expect(project.records("out.ndjson")).toEqual([
    { product: 1, article: "00417", key: "1" },
    { product: 50, article: "NEW", key: "50" },
  ]);
  await until(() => JSON.stringify(products()) === '[["00417",35],["GIFT-25",2500],["NEW",null]]');
  expect(sql("erp", "select count(*) from articles where article_no = '00418'")).toEqual([[1]]);
});

test("a release keeps its collaboration through an upgrade, and the console can deploy beside it", async () => {
  const file = "node_modules/stamp/collaboration.yaml";
  const version = (word: string) => `roles: { out: { kind: destination } }
flows: { $(name): { from: { file: in/*.ndjson }, steps: [{ set: { by: { value: ${word} } } }], to: $(out) } }`;
  const project = new Project("collaborations: { mark: { use: stamp, out: { file: out.ndjson } } }\n", {
    [file]: version("one"),
  });
  const marked = async () => {
    project.write("in/a.ndjson", "{}\n");
    await project.run();
    return project.records("out.ndjson").at(-1).by;
  };
  expect(await marked()).toBe("one");
  project.write(file, version("two"));
  expect(await marked()).toBe("two");
  await project.json("rollback");
  expect(await marked()).toBe("one");

  const api = await withToken(project, await project.serve());
  const { files } = (await api.get("/project")).body;
  expect(files.map(({ path }: any) => path)).toEqual(["crossdock.yaml"]);
  const changes = [{ path: "crossdock.yaml", base: files[0].version, text: `${files[0].text}retention: 1d\n` }];
  expect((await api.post("/project/deploy", { changes })).status).toBe(200);
});

test("a project's own sync refers to a collaboration's records, by a composite id too", async () => {
  const [crm, erp] = await Promise.all([sqlite.database(), sqlite.database()]);
  await crm.sql(`create table contacts (id integer primary key, name text);
    create table deals (id integer primary key, buyer integer);
    insert into contacts values (7, 'Ann'); insert into deals values (1, 7)`);
  await erp.sql(`create table kunden (client text, no text, name text, primary key (client, no));
    create table orders (id integer primary key, client text, no text);
    insert into kunden values ('A', '1', 'Bo'), ('A', '2', 'Ann'); insert into orders values (1, 'A', '1')`);
  const project = new Project(`
systems: { crm: "${crm.url}", erp: "${erp.url}" }
collaborations:
  customers:
    use: customer-sync
    match: name
    members:
      crm: { system: crm, table: contacts, id: id }
      erp: { system: erp, table: kunden, id: [client, no] }
objects:
  Order: { fields: { buyer: { type: ref, to: Customer } } }
syncs:
  orders:
    object: Order
    members:
      crm: { system: crm, table: deals, id: id }
      erp:
        system: erp
        table: orders
        id: id
        in: { fields: { buyer: body.client + "|" + body.no } }
        out: { fields: { client: 'body.buyer.split("|")[0]', no: 'body.buyer.split("|")[1]' } }
`);
  expect(await project.run()).toMatchObject({ exit: 0 });
  expect(await erp.sql("select client, no from orders order by id")).toEqual([
    ["A", "1"],
    ["A", "2"],
  ]);
  expect(await crm.sql("select name from deals join contacts c on c.id = buyer order by deals.id")).toEqual([
    ["Ann"],
    ["Bo"],
  ]);
});

describeEngines(
  [{ ...postgres, name: "PostgreSQL and MariaDB", lacks: postgres.lacks ?? mariadb.lacks }],
  "the guide",
  () => {
    test("leads from the template to real databases", async () => {
      const [crm, erp] = await Promise.all([postgres.database(), mariadb.database()]);
      await crm.sql(`create table accounts (account_id serial primary key, account_name text not null, email text);
      create table sites (id serial primary key, account_id int references accounts, purpose text, city text, zip text);
      insert into accounts (account_name, email) values ('Ann', 'ANN@example.com'), ('Bo', null);
      insert into sites (account_id, purpose, city, zip) values (1, 'shipping', 'Kiel', '24103'), (2, 'billing', 'Ulm', '89073')`);
      await erp.sql(`create table debtors (debtor_no int auto_increment primary key, name varchar(40), email varchar(80),
        credit decimal(10, 2), town varchar(40));
      insert into debtors values (900, 'Ann', 'ann@example.com', 10.50, 'Jena')`);
      const project = new Project(filesOf("docs/collaborations.md")["blocks/1.yaml"], {
        ".env": `CRM_URL=${crm.url}\nERP_URL=${erp.url}\n`,
      });
      expect(await project.json("check", "--connect")).toMatchObject({ ok: true });
      expect(await project.run()).toMatchObject({ exit: 0 });
      expect(await erp.sql("select debtor_no, name, town from debtors order by 1")).toEqual([
        ["900", "Ann", "Jena"],
        ["901", "Bo", "Ulm"],
      ]);
      expect(await crm.sql("select purpose, city from sites where account_id = 1 order by 1")).toEqual([
        ["billing", "Jena"],
        ["shipping", "Kiel"],
      ]);
    });
  },
);

const CHINOOK_AND_NORTHWIND = `
systems: { chinook: "\${CHINOOK}", northwind: "\${NORTHWIND}" }
collaborations:
  customers:
    use: customer-sync
    match: [name]
    members:
      chinook: { system: chinook, table: Customer, id: CustomerId, changes: trigger, in: fromChinook, out: toChinook }
      northwind: { system: northwind, table: customers, id: customer_id, changes: log, in: fromNorthwind, out: toNorthwind }
maps:
  fromChinook:
    to: Customer
    fields:
      name: (body.FirstName + " " + body.LastName).trim()
      company: body.Company
      email: body.Email || null
      addresses:
        each: body
        fields: { type: { value: main }, street: body.Address, city: body.City, region: body.State, postalCode: body.PostalCode, country: body.Country }
      phones: numbers(body.Phone, body.Fax)
  toChinook:
    from: Customer
    fields:
      FirstName: body.name.split(" ")[0]
      LastName: body.name.split(" ").slice(1).join(" ")
      Company: body.company
      Email: body.email ?? ""
      Address: of(body.addresses, "main")?.street
      City: of(body.addresses, "main")?.city
      State: of(body.addresses, "main")?.region
      PostalCode: of(body.addresses, "main")?.postalCode
      Country: of(body.addresses, "main")?.country
      Phone: of(body.phones, "main")?.number
      Fax: of(body.phones, "fax")?.number
  fromNorthwind:
    to: Customer
    fields:
      name: body.contact_name
      company: "body.company_name === '-' ? null : body.company_name"
      addresses:
        each: body
        fields: { type: { value: main }, street: body.address, city: body.city, region: body.region, postalCode: body.postal_code, country: body.country }
      phones: numbers(body.phone, body.fax)
  toNorthwind:
    from: Customer
    fields:
      customer_id: '"X" + key.padStart(4, "0")'
      contact_name: body.name
      company_name: body.company?.slice(0, 40) ?? "-"
      address: of(body.addresses, "main")?.street
      city: of(body.addresses, "main")?.city?.slice(0, 15)
      region: of(body.addresses, "main")?.region
      postal_code: of(body.addresses, "main")?.postalCode
      country: of(body.addresses, "main")?.country
      phone: of(body.phones, "main")?.number
      fax: of(body.phones, "fax")?.number
`;
const FUNCTIONS = `
export const of = <T extends { type: string }>(all: T[] | null | undefined, type: string) => all?.find((one) => one.type === type);
export const numbers = (main: string | null, fax: string | null) =>
  Object.entries({ main, fax }).flatMap(([type, number]) => (number ? { type, number } : []));
`;

describeCorpus("Chinook and Northwind", () => {
  describeEngines([postgres], "by the customer collaboration", () => {
    test("get each other's customers, and then each other's changes", async () => {
      const script = (name: string) => readFileSync(join(corpus, "databases", name), "utf8");
      const [chinook, northwind] = await Promise.all([sqlite.database(), postgres.database()]);
      await chinook.sql(`begin; ${script("Chinook_Sqlite.sql")}; commit`);
      await northwind.sql(script("Northwind_PostgreSql.sql"));
      const project = new Project(CHINOOK_AND_NORTHWIND, { "functions.ts": FUNCTIONS });
      project.env = { CHINOOK: chinook.url, NORTHWIND: northwind.url };
      const own = () =>
        Promise.all([
          chinook.sql("select * from Customer where CustomerId <= 59"),
          northwind.sql("select * from customers where customer_id not like 'X%' order by 1"),
        ]);
      const shared = async () =>
        (
          await Promise.all([
            chinook.sql(
              "select FirstName || ' ' || LastName, Address, substr(City, 1, 15), State, PostalCode, Country, Phone, Fax from Customer",
            ),
            northwind.sql(
              "select contact_name, address, city, region, postal_code, country, phone, fax from customers",
            ),
          ])
        ).map((rows) => rows.map((row) => JSON.stringify(row)).sort());
      const agree = async (count: number) => {
        expect(await project.run()).toMatchObject({ exit: 0, suspended: 0, waiting: 0 });
        const [first, second] = await shared();
        expect(first).toHaveLength(count);
        expect(second).toEqual(first);
      };
      expect(await project.json("check", "--connect")).toMatchObject({ ok: true });
      const before = await own();

      await agree(59 + 91);
      const { ids: luis } = await project.json("xref", "customers", "chinook", "1");
      const { ids: maria } = await project.json("xref", "customers", "northwind", "ALFKI");
      expect(await northwind.sql(`select city from customers where customer_id = '${luis.northwind}'`)).toEqual([
        ["São José dos Ca"],
      ]);
      await agree(150);
      // What Northwind had to cut short has not come back.
      expect(await own()).toEqual(before);

      await northwind.sql(`update customers set phone = '+55 1', fax = null where customer_id = '${luis.northwind}'`);
      await chinook.sql(`update Customer set PostalCode = '00001' where CustomerId = 1;
        update Customer set LastName = 'Anders-Berg' where CustomerId = ${maria.chinook};
        insert into Customer (FirstName, LastName, Email) values ('New', 'Customer', 'new@example.com')`);
      await northwind.sql("delete from customers where customer_id = 'PARIS'");
      await agree(150);
      expect(await chinook.sql("select City, PostalCode, Phone, Fax from Customer where CustomerId = 1")).toEqual([
        ["São José dos Campos", "00001", "+55 1", null],
      ]);
      expect(await northwind.sql("select contact_name from customers where customer_id = 'ALFKI'")).toEqual([
        ["Maria Anders-Berg"],
      ]);
      expect(await project.json("conflicts", "list")).toEqual([]);
    });
  });
});
