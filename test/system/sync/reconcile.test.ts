import { expect, test } from "vitest";
import { Project, upTo } from "../../support/cli.ts";
import { describeEngines, postgres } from "../../support/databases.ts";
import { Service } from "../../support/http.ts";
import { Shop } from "../../support/shop.ts";

const YAML = `
systems: { crm: "\${CRM}", shop: "\${SHOP}" }
objects:
  Customer: { fields: { name: string, email: string, city: string? } }
syncs:
  customers:
    object: Customer
    match: [email]
    members:
      crm: { system: crm, table: contacts, id: id, changes: log }
      shop:
        system: shop
        list: GET /customers
        get: GET /customers/{{ id }}
        create: POST /customers
        update: PUT /customers/{{ id }}
        delete: DELETE /customers/{{ id }}
`;

describeEngines([postgres], "reconcile, with an API that upper-cases", (engine) => {
  test("what it foretells is what a run does, and a member that cannot be read is no difference", async () => {
    const db = await engine.database();
    const shop = new Shop({ pageSize: 7, tidy: (row) => ({ ...row, name: row.name.toUpperCase() }) });
    const api = await Service.start(({ method, url, headers, body }) => shop.handle({ method, url, headers, body }));
    const project = new Project(YAML);
    project.env = { CRM: db.url, SHOP: api.url };
    await db.sql(`create table contacts (id serial primary key, name text, email text, city text);
      insert into contacts (name, email, city)
      select 'Name ' || n, n || '@example.com', 'Kiel' from generate_series(1, 30) n`);
    for (const n of upTo(40).slice(10))
      shop.put({ name: `Name ${n}`, email: `${n}@example.com`, city: ["Kiel", null, "Bonn", "kiel "][n % 4] });

    const foretold = await project.json("reconcile", "customers");
    expect(foretold).toMatchObject({ members: { crm: 30, shop: 30 }, counts: { conflict: 5, join: 15, new: 20 } });
    const installed = `select (select count(*) from pg_publication) + (select count(*) from pg_tables where tablename ~ 'crossdock')
      + (select count(*) from pg_replication_slots where database = current_database())`;
    expect([shop.writes, await db.sql(installed)]).toEqual([0, [["0"]]]);

    const left = await project.json("reconcile", "customers", "--repair");
    expect(left).toMatchObject({
      members: { crm: 40, shop: 40 },
      counts: { conflict: 5, changed: 0, owed: 0, new: 0 },
    });
    const inConflict = ({ differences }: any) =>
      differences.flatMap(({ kind, ids }: any) => (kind === "conflict" ? ids.crm : [])).sort();
    expect(inConflict(left)).toEqual(inConflict(foretold));
    expect(shop.writes).toBe(foretold.differences.filter(({ words }: any) => /at shop|shop is to/.test(words)).length);

    api.reply = () => 401;
    const { code, stderr } = await project.cli("reconcile", "customers");
    expect([code, stderr]).toEqual([1, expect.stringContaining("shop cannot be read")]);
  });
});
