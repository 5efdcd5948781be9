import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { describe, expect, test } from "vitest";
import { stop, until, upTo } from "../../support/cli.ts";
import { Customers } from "../../support/customers.ts";
import { Service } from "../../support/http.ts";
import { withToken } from "../../support/login.ts";

const MASK = "••••";

async function quarrelling(more?: string) {
  const project = new Customers(more).fill(5);
  expect(await project.run()).toMatchObject({ exit: 0, conflicts: 0 });
  project.quarrel();
  expect(await project.run("customers")).toMatchObject({ exit: 2, conflicts: 4, confirmations: 0, waiting: 0 });
  const all: any[] = await project.json("conflicts", "list");
  const [name, iban, deleted, double] = [1, 2, 3, 6].map((hub) => all.find((one) => one.hub === hub));
  return { project, all, name, iban, deleted, double };
}

const kindsIn = ({ counts }: any) => Object.fromEntries(Object.entries(counts).filter(([, count]) => count !== 0));

describe.each(["stopped", "serving"])("while the hub is %s", (state) => {
  test("conflicts of each kind are shown and settled", async () => {
    const { project, all, name, iban, deleted, double } = await quarrelling();
    if (state === "serving") await project.serve();
    expect(name).toMatchObject({ sync: "customers", field: "name", values: { crm: "Ann", erp: "Anne" } });
    expect(iban.values).toEqual({ crm: MASK, erp: MASK });
    expect(deleted).toMatchObject({ kind: "delete", field: null, values: { crm: { iban: MASK }, erp: null } });
    expect((await project.cli("conflicts", "list", "--json")).stdout).toContain(":12345678901234567890.5,");
    expect((await project.cli("conflicts", "show", iban.id, "--reveal")).stdout).toMatch(/iban +CANARY-A +CANARY-B/);
    expect(await project.json("conflicts", "list", "--limit", "2", "--after", all[0].id)).toEqual(all.slice(1, 3));

    const resolve = (...args: string[]) => project.json("conflicts", "resolve", ...args);
    expect((await resolve("--take", "crm")).code).toBe("order.unspecific");
    expect((await resolve(name.id, iban.id, "--separate")).code).toBe("conflict.wrong_choice");
    expect((await resolve(double.id, "--join", "4")).code).toBe("conflict.taken");
    expect(await resolve("--all", "--take", "crm", "--dry-run")).toMatchObject({ count: 3, skipped: 1 });
    expect(await resolve(name.id, "--take", "erp")).toMatchObject({ count: 1, ids: [name.id] });
    expect((await resolve(name.id, "--take", "crm")).code).toBe("conflict.settled");
    expect(await resolve("--sync", "customers", "--take", "crm")).toMatchObject({ count: 2, skipped: 1 });
    expect(await resolve("--kind", "match", "--separate")).toMatchObject({ count: 1 });

    if (state === "stopped") expect((await project.run()).exit).toBe(0);
    await until(async () => (await project.cli("reconcile", "customers")).code === 0);
    const rows = (table: string, iban: string) =>
      `select name || ' ' || coalesce(${iban}, '') from ${table} order by 1`;
    const expected = ["Anne CANARY-1", "Customer 2 CANARY-A", "Customer 3 CANARY-3", "Customer 4 CANARY-4"];
    expect(project.sql("crm", rows("contacts", "account"))).toEqual([...expected, "Customer 5 CANARY-5", "Double "]);
    expect(project.sql("erp", rows("kunden", "iban"))).toEqual(project.sql("crm", rows("contacts", "account")));
    const [settled] = await project.json("conflicts", "list", "--state", "settled", "--field", "name");
    expect(settled).toMatchObject({ values: name.values, settled: { how: "taken", member: "erp" } });
    const deeds = await project.json("audit", "--action", "conflicts");
    expect(deeds.map(({ detail }: any) => detail.count ?? detail.failed)).toEqual(expect.arrayContaining([1, 2]));
  });

  test("reconcile finds what no capture told of, and --repair mends it by the sync's rules", async () => {
    // So many that the guard takes its time over a delete.
    const project = new Customers().fill(120);
    await project.run();
    // As when a member is restored from a dump.
    for (const member of ["crm", "erp"] as const) {
      const triggers = project.sql(member, "select name from sqlite_master where type = 'trigger'");
      const again = project.sql(member, "select sql from sqlite_master where type = 'trigger'");
      const edits = {
        crm: "update contacts set city = 'Bonn' where id = 1; insert into contacts (name) values ('New')",
        erp: "update kunden set name = 'Ann' where nr = 'K1'; delete from kunden where nr = 'K2'",
      };
      project.sql(
        member,
        [...triggers.map((name) => `drop trigger "${String(name)}"`), edits[member], ...again].join(";"),
      );
    }
    if (state === "serving") await project.serve();
    const { code, stdout } = await project.cli("reconcile", "customers", "--json");
    expect([code, kindsIn(JSON.parse(stdout))]).toEqual([2, { changed: 1, missing: 1, new: 1 }]);
    expect(JSON.parse(stdout).differences[0].values.city).toEqual({ "(hub)": "Kiel", crm: "Bonn", erp: "Kiel" });
    expect(await project.cli("reconcile", "customers", "--repair", "--wait", "1m")).toMatchObject({ code: 0 });
    const rows = (table: string) => `select name || ' ' || coalesce(city, '') from ${table} order by 1`;
    const customers = upTo(120).flatMap((n) => (n > 2 ? `Customer ${n} Kiel` : []));
    expect(project.sql("crm", rows("contacts"))).toEqual(["Ann Bonn", ...customers.sort(), "New "]);
    expect(project.sql("erp", rows("kunden"))).toEqual(project.sql("crm", rows("contacts")));
  });
});

test("before the first run, reconcile foretells it, and changes and installs nothing", async () => {
  const project = new Customers().fill(6);
  project.sql(
    "crm",
    `update contacts set name = 'Ann' where id = 1; update contacts set city = null where id = 2;
     insert into contacts (name, mail) values ('Only here', 'x@example.com'), (null, 'nameless@example.com')`,
  );
  project.sql("erp", "insert into kunden (nr, name, email) values ('Z', 'Customer 3', ' C3@example.com')");
  const before = ["crm.db", "erp.db"].map((file) => project.read(file));
  const found = await project.json("reconcile", "customers");
  expect(kindsIn(found)).toEqual({ conflict: 1, doubtful: 1, invalid: 1, new: 1, join: 5 });
  expect(found.differences[0]).toMatchObject({
    ids: { crm: "1" },
    values: { name: { crm: "Ann", erp: "Customer 1" } },
  });
  expect(["crm.db", "erp.db"].map((file) => project.read(file))).toEqual(before);
  expect(project.list(".")).not.toContain(".crossdock");
  expect(await project.run()).toMatchObject({ exit: 2, suspended: 1 });
  // How many of the three namesakes are in doubt depends on which member is read first.
  const doubtful = expect.any(Number);
  expect(kindsIn(await project.json("reconcile", "customers"))).toEqual({ conflict: 1, doubtful, invalid: 1 });
});

test("pairs are imported whole or not at all, and the first run keeps to them", async () => {
  const project = new Customers().fill(6);
  project.edit("    match: [email]\n", "");
  const importing = (text: string, ...more: string[]) => {
    project.write("pairs.csv", text);
    return project.json("xref", "import", "customers", "pairs.csv", ...more);
  };
  const bad = await importing("crm,mandant,nr\n1,001,K1\n2,001,K1\n3,1,K3\n4,001,\n5,,\n1,001,K1\n");
  expect(bad).toMatchObject({ ok: false, paired: 0 });
  expect(bad.faults.map(({ line, code }: any) => `${line} ${code}`)).toEqual([
    "3 xref.contradicts",
    "4 xref.no_record",
    "5 xref.wrong_id",
    "6 xref.single",
  ]);
  expect((await importing("a,b\nx,y\n")).code).toBe("xref.no_columns");
  expect((await project.json("xref", "customers", "crm", "1")).code).toBe("xref.unknown");

  const rows = [...upTo(6), 6].map((n) => `note;${n}.0;001; K${n}\r\n`).join("");
  const saved = `\ufeffCustomer numbers;;;\r\n;;;\r\nRemark;CRM;ERP Mandant;erp.nr\r\n${rows}`;
  expect(await importing(saved, "--dry-run")).toMatchObject({ ok: true, paired: 6, known: 1 });
  expect(await importing(saved)).toMatchObject({ paired: 6, known: 1 });
  expect(await importing(saved)).toMatchObject({ paired: 0, known: 7 });
  expect((await importing('crm,erp\n1,"001,K2"\n')).faults).toMatchObject([{ line: 2, code: "xref.contradicts" }]);
  expect(await project.json("reconcile", "customers")).toMatchObject({ differs: false, counts: { join: 6 } });

  expect((await project.run()).exit).toBe(0);
  expect(project.sql("erp", "select count(*) from kunden")).toEqual([6]);
  const found = await project.json("xref", "customers", "erp", "001", "K2");
  expect(found).toMatchObject({ hub: 2, ids: { crm: "2", erp: ["001", "K2"] } });
  expect(await project.json("xref", "customers", "crm", "2")).toEqual(found);
});

test("a mass delete waits for a person, who is told once", async () => {
  const pager = await Service.start();
  const project = new Customers(`alerts: [{ on: conflict, to: { http: "POST ${pager.url}/" } }]\n`).fill(150);
  await project.run();
  const told = () => pager.calls.map(({ body }) => `${body.state} ${body.code} ${body.count}`);
  for (const [verdict, left] of [
    ["refuse", 150],
    ["confirm", 30],
  ] as const) {
    project.sql("crm", "delete from contacts where id in (select id from contacts limit 120)");
    expect(await project.run()).toMatchObject({ exit: 2, confirmations: 1 });
    expect((await project.cli("run")).stdout).toContain("crm has deleted 120 of its 150 records");
    expect(await project.json("syncs", verdict, "customers", "--dry-run")).toMatchObject({
      member: "crm",
      deleted: 120,
    });
    expect((await project.json("syncs", "list"))[0].members[0].confirmation).toMatchObject({ deleted: 120 });
    await project.json("syncs", verdict, "customers");
    expect(await project.run()).toMatchObject({ exit: 0, confirmations: 0 });
    expect([
      ...project.sql("crm", "select count(*) from contacts"),
      ...project.sql("erp", "select count(*) from kunden"),
    ]).toEqual([left, left]);
    expect(told().slice(-2)).toEqual(["raised sync.mass_delete 120", "cleared sync.mass_delete 0"]);
  }
  expect(told()).toHaveLength(4);
  expect((await project.json("syncs", "confirm", "customers")).code).toBe("sync.nothing_waits");
});

test("the API answers as its document says, and tells no login more than it may see", async () => {
  const { project, name } = await quarrelling();
  const hub = await project.serve();
  const [all, masked, operator, viewer] = await Promise.all([
    withToken(project, hub),
    withToken(project, hub, "admin"),
    withToken(project, hub, "operator"),
    withToken(project, hub, "viewer"),
  ]);
  const { paths } = (await all.get("/openapi.json")).body;
  const ajv = addFormats(new Ajv2020({ allowUnionTypes: true }));
  const messages: string[] = (await all.get("/messages?flow=customers")).body.messages.map(({ id }: any) => id);
  async function everything(client: typeof all): Promise<string> {
    const asked = {
      "/syncs": ["/syncs"],
      "/syncs/{sync}/xref/{member}/{id}": [`/syncs/customers/xref/erp/${encodeURIComponent('["001","K2"]')}`],
      "/syncs/{sync}/records": ["/syncs/customers/records"],
      "/syncs/{sync}/records/{hub}": upTo(6).map((hub) => `/syncs/customers/records/${hub}`),
      "/conflicts": ["/conflicts"],
      "/conflicts/{id}": [`/conflicts/${name.id}`],
      "/messages/{id}": messages.map((id) => `/messages/${id}`),
      "/overview": ["/overview"],
      "/alerts": ["/alerts"],
    };
    let texts = (await client.post("/syncs/customers/reconcile")).text;
    for (const [route, urls] of Object.entries(asked)) {
      const { schema } = paths[`/api${route}`].get.responses[200].content["application/json"];
      for (const url of urls) {
        const { status, body, text } = await client.get(url);
        expect([url, status, ajv.validate(schema, body) || ajv.errorsText()]).toEqual([url, 200, true]);
        texts += text;
      }
    }
    return texts;
  }
  expect(await everything(all)).toContain("CANARY-B");
  expect((await everything(masked)).match(/canary|Anne/gi)).toSatisfy((found: string[]) =>
    found.every((one) => one === "Anne"),
  );
  expect(await everything(operator)).not.toMatch(/canary|Anne|Kiel|example\.com|Customer \d/i);

  const found = async (client: typeof all) =>
    (await client.get("/syncs/customers/records?text=C1@example.com")).body.records;
  expect([await found(masked), await found(operator)]).toMatchObject([[{ hub: 1 }], []]);
  const first = (await all.get("/conflicts?limit=3")).body;
  const rest = (await all.get(`/conflicts?limit=3&cursor=${first.next}`)).body;
  expect([first.conflicts.length, rest.conflicts.length, rest.next]).toEqual([3, 1, null]);
  for (const path of ["/conflicts/resolve", "/syncs/customers/xref", "/syncs/customers/members/crm/confirm"])
    expect((await viewer.post(path)).status).toBe(403);
  const pairs = [{ crm: 5, erp: ["001", "K5"] }];
  expect((await operator.post("/syncs/customers/xref", { pairs })).body).toMatchObject({ known: 1, faulty: 0 });

  const metrics = await (await fetch(`${hub.admin}/metrics`)).text();
  expect(metrics).toContain('crossdock_sync_conflicts{sync="customers"} 4');
  expect(metrics).toContain('crossdock_sync_records{sync="customers",member="crm"} 6');
  expect((await stop(hub)).stderr).not.toMatch(/canary/i);
});
