import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { loadProgram } from "../../src/engine/program.ts";
import { Decimal } from "../../src/message/decimal.ts";
import { tryConnections } from "../../src/project/connections.ts";
import type { ProjectError } from "../../src/project/faults.ts";
import { loadProject } from "../../src/project/load.ts";
import { mask } from "../../src/project/snapshot-mask.ts";
import { typeCheck } from "../../src/project/type-check.ts";
import { brief, faultsOf, load, writeProject } from "./support.ts";

const HEAD = `systems: { crm: "sqlite:crm.db", erp: "sqlite:erp.db", disk: "sftp://u:pa55word@files.invalid" }
objects:
  Customer:
    fields:
      name: string
      email: { type: string?, sensitive: true }
      limit: { type: decimal?, min: 0 }
      addresses: Address[]?
  Address: { key: kind, fields: { kind: string, street: string } }
`;
const ERP = "{ system: erp, table: kunden, id: kdnr }";

/** The sync `s`. Its member `crm` is on line 14, and `more` follows from line 16. */
const withCrm = (crm: string, more = "") => `${HEAD}syncs:
  s:
    object: Customer
    members:
      crm: { system: crm, table: contacts, ${crm} }
      erp: ${ERP}
${more}`;

async function crmOf(crm: string, more?: string) {
  const project = await load(withCrm(crm, more));
  const release = structuredClone(project.release);
  return { project, release, plan: release.syncs[0].members[0], program: loadProgram(release).syncs.s.crm };
}

describe("fields", () => {
  test("renames, and carries the other fields where the table has them", async () => {
    const { plan, program } = await crmOf("id: no, fields: { name: full_name, email: mail }");
    expect(plan).toMatchObject({ reads: ["name", "email", "limit", "addresses"], assumed: ["limit", "addresses"] });
    expect(program.in({ no: 1, full_name: "Ann", mail: null, other: 1 })).toEqual({ name: "Ann", email: null });
    expect(program.in({ FULL_NAME: "Ann", mail: "a", Limit: "1.50" })).toEqual({
      name: "Ann",
      email: "a",
      limit: new Decimal("1.50"),
    });
    expect(program.out({ name: "Ann", limit: 2 })).toEqual({ full_name: "Ann", limit: new Decimal("2") });
    expect(() => program.in({ full_name: null, mail: "a" })).toThrow(
      /member crm, fields \(crossdock.yaml:14\): name is required/,
    );
    expect(() => program.in({ full_name: "Ann", mails: "a" })).toThrow('no column "mail"; did you mean "mails"?');
    expect(() => program.in({ full_name: "Ann", mail: null, limit: -1 })).toThrow(/limit/);
  });

  test("leaves out what is null, renames within lists, and drops a child's own ids", async () => {
    const { plan, program } = await crmOf(
      "id: no, fields: { limit: null, addresses: { name: places, fields: { street: road } } }",
    );
    const record = { name: "Ann", limit: 5, places: [{ id: 7, kind: "home", road: "High St" }] };
    const body = program.in(record);
    expect(body).toEqual({ name: "Ann", addresses: [{ kind: "home", street: "High St" }] });
    expect(program.out(body)).toEqual({ name: "Ann", places: [{ kind: "home", road: "High St" }] });
    expect(plan.link).toMatchObject({ optional: [["name"], ["email"], ["places", "kind"]] });
  });

  test("as a list, names all that the member has", async () => {
    expect((await crmOf("id: no, fields: [email]")).plan).toMatchObject({
      reads: ["email"],
      writes: ["email"],
      assumed: [],
    });
  });

  test("does not take a canonical id for the member's own", async () => {
    const { release } = await load(
      withCrm("id: id").replace("      name: string", "      id: string?\n      name: string"),
    );
    expect(release.syncs[0].members[0].writes).not.toContain("id");
  });
});

describe("maps", () => {
  const MAPS = `in: { fields: { name: body.first + " " + body.last } }, out: { fields: { no: '"C" + key', first: 'body.name.split(" ")[0]', cents: 'body.limit?.times(100)' } }`;

  test("say what a member tells and is given, and see the hub key", async () => {
    const { plan, program, project } = await crmOf(`id: no, ${MAPS}, where: 'body.limit?.gt(1)', modified: changed_at`);
    expect(plan).toMatchObject({ reads: ["name"], writes: ["name", "limit"] });
    expect(program.in({ first: "Ann", last: "Lee", changed_at: null })).toEqual({ name: "Ann Lee" });
    const body = { name: "Ann Lee", limit: 2 };
    expect(program.out(body, 7)).toEqual({ no: "C7", first: "Ann", cents: new Decimal("200") });
    expect(program.where!(body)).toBe(true);
    expect(body.limit).toBe(2);
    expect(program.modified!({ changed_at: "2027-01-01" })).toBe("2027-01-01");
    expect(await typeCheck(project)).toEqual([]);
  });

  test("a member that is only written is read through its plain copies", async () => {
    const { plan, program } = await crmOf(
      "id: no, direction: out, out: { fields: { mail: body.email, n: body.name.trim() } }",
    );
    expect(plan).toMatchObject({ reads: ["email"], writes: ["name", "email"] });
    expect(program.in({ mail: "a", n: "Ann" })).toEqual({ email: "a" });
  });

  test("are type-checked against the canonical object, as is where", async () => {
    const { project } = await crmOf(
      "id: no, in: { fields: { emial: body.m } }, out: { fields: { n: body.nme } }, where: body.limit > 5",
    );
    const found = (await typeCheck(project)).map(({ message }) => message).join("\n");
    expect(found).toMatch(/no field "emial"; did you mean "email"/);
    expect(found).toMatch(/nme/);
    expect(found).toMatch(/where/);
    expect(found).not.toMatch(/requires/);
  });
});

test("each member has its flows, which know what is sensitive", async () => {
  const { release } = await crmOf(
    "id: [a, b], changes: trigger, fields: { email: mail }, children: { addresses: { table: places, on: { a: a, b: b } } }",
    "alerts: [{ flows: s, to: { file: alerts.ndjson } }]",
  );
  const flows = release.syncs[0].members.flatMap(({ flows }) => flows);
  expect(flows).toEqual(["s/from/crm", "s/from/crm/addresses", "s/to/crm", "s/from/erp", "s/to/erp"]);
  expect(release.flows[0].sensitive).toMatchObject({ names: ["email", "mail"], key: false });
  expect(release.flows[3]).toMatchObject({
    source: { schedule: { when: "every 1m" } },
    destinations: [{ kind: "sync", options: { sync: "s", member: "erp", whole: true } }],
  });
  expect(release.alerts[0].flows).toEqual(flows);
});

test("a ref finds its sync, and each member's counterpart there", async () => {
  const orders = `  o:
    object: Order
    members:
      crm: { system: crm, table: orders, id: id }
      books: { system: erp, table: orders, id: id }`;
  const text = withCrm("id: no", orders).replace(
    "syncs:",
    '  Order: { fields: { lines: "Line[]" } }\n  Line: { fields: { buyer: { type: ref?, to: Customer } } }\nsyncs:',
  );
  expect((await load(text)).release.syncs[1].refs).toEqual([
    { path: ["lines", "buyer"], sync: "s", members: { crm: "crm", books: "erp" }, composite: [] },
  ]);
  expect(brief(await faultsOf(text.replace("to: Customer", "to: Address")))).toEqual([
    "11: buyer refers to Address, which no sync keeps",
  ]);
});

test("a member's secrets are masked in the snapshot, whatever it is called", async () => {
  const api = `      properties:
        system: api
        direction: in
        list: { http: GET /all, headers: { X-Api-Key: canary-one } }
        webhook: { http: POST /hook, auth: { hmac: canary-two } }`;
  const { release, snapshot } = await load(withCrm("id: no", api).replace("disk:", "api: https://api.invalid, disk:"));
  expect(release.secrets).toEqual(expect.arrayContaining(["canary-one", "canary-two"]));
  expect([...mask(release.root, snapshot).values()].join()).not.toContain("canary");
});

test("the fingerprint follows what decides a record, and not where it is", async () => {
  const of = async (crm: string) => (await crmOf(crm)).release.fingerprint;
  expect(await of("id: no, changes: trigger")).toBe(await of("id: no"));
  expect(await of("id: no, fields: { name: n }")).not.toBe(await of("id: no"));
});

test.each([
  ["changes: trigger", "", '14: crm needs "id"'],
  ["id: no, chnages: trigger", "", '14: unknown key "chnages"; did you mean "changes"?'],
  ["id: no, fields: { nmae: n }", "", '14: unknown field "nmae"; did you mean "name"?'],
  ["id: no, fields: { full_name: name }", "", '14: Customer has no field "full_name"'],
  ["id: no, fields: { name: body.n }", "", "14: fields takes the member's names, and not expressions"],
  ["id: no, fields: { name: n, email: n }", "", "14: n stands for both name and email"],
  ["id: no, in: { fields: { name: body.n } }", "", '14: the member crm needs "out"'],
  ["id: no, owns: [emial]", "", '14: unknown field "emial"; did you mean "email"?'],
  ["id: no, owns: name, direction: out", "", "14: crm has direction: out, so it cannot own name"],
  ["id: no, schedule: hourly", "", "14: "],
  ["id: no, fields: { email: null }", "    match: email", "14: crm does not give email"],
  ["key: no", "", '14: unknown key "key"'],
  ["id: no, list: GET /a", "", "14: the system crm is a database, so its member has no list"],
  ["id: no, fields: [name, emial]", "", '14: unknown field "emial"'],
  ["id: no", "    conflicts: crm", "16: conflicts must be hold, latest or a preference"],
  ["id: no", "    match: [addresses]", "16: addresses is nested"],
  ["id: no", "    conflicts: { prefer: crn }", '16: unknown member "crn"; did you mean "crm"?'],
  ["id: no", "    conflicts: lastest", "16: conflicts must be hold, latest or keys with values"],
  ["id: no", `      twin: ${ERP}`, "16: erp and twin are the same records"],
  ["id: no", "      x: { system: disk, id: a }", "16: a member is a table or an HTTP API"],
  ["id: no", "      x: { system: crn, table: t, id: a }", '16: unknown system "crn"; did you mean "crm"?'],
  ["id: no", "flows: { s: { from: { file: a.csv }, to: { file: b.csv } } }", "16: the name s belongs to the sync"],
])("reports %s %s", async (crm, more, fault) => {
  expect(brief(await faultsOf(withCrm(crm, more)))).toEqual([expect.stringContaining(fault)]);
});

describe("check --connect", () => {
  async function connected(crm: string) {
    const root = writeProject(withCrm(crm).replace(/, disk: "[^"]*"/, ""));
    const make = (name: string, sql: string) => new Sqlite(join(root, name)).exec(sql).close();
    make(
      "crm.db",
      `create table contacts (no integer primary key, name text not null, e_mail text, code text, born date);
       create table places (no integer not null, kind text not null, street text)`,
    );
    make("erp.db", 'create table kunden (kdnr integer primary key, name text, email text, "limit" decimal)');
    return tryConnections(await loadProject(root, { env: {} })).catch((error: ProjectError) => brief(error.faults));
  }
  const PLACES = "children: { addresses: { table: places, on: { no: no } } }";

  test("says what each member goes without", async () => {
    expect(await connected(`id: no, fields: { email: e_mail }, ${PLACES}`)).toMatchObject({
      notes: ["In the sync s, crm has no column for limit.", "In the sync s, erp has no column for addresses."],
    });
  });

  test.each([
    ["id: no", 'the table contacts has no column "email"; did you mean "e_mail"?'],
    ["id: nr, fields: { email: null }", 'the table contacts has no column "nr"'],
    ["id: code, fields: { email: null }", "a new row of contacts needs a value for code"],
    ["id: no, fields: { email: null, name: null }", "a new row of contacts needs a value for name"],
    ["id: no, fields: { email: null, limit: born }", "the field limit does not fit the column born"],
    ["id: no, direction: in, in: { fields: { name: body.Name } }", 'no column "Name"; did you mean "name"?'],
    [
      `id: no, fields: { email: null }, ${PLACES.replace("addresses", "adresses")}`,
      'nothing is read from the list "adresses"',
    ],
    [`id: no, fields: { email: null }, ${PLACES.replace("places", "place")}`, 'there is no table "place"'],
  ])("finds the slip in %s", async (crm, fault) => {
    expect(await connected(crm)).toEqual([expect.stringContaining(fault)]);
  });
});
