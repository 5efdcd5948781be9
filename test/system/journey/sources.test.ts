import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { Inspector } from "../../../src/admin/inspector.ts";
import { Sight } from "../../../src/admin/masking/sight.ts";
import { show } from "../../../src/admin/show.ts";
import { openStore } from "../../../src/store/sqlite/open.ts";
import { json } from "../../support/api.ts";
import { ndjson, Project, until } from "../../support/cli.ts";
import { post, Service } from "../../support/http.ts";
import { withToken } from "../../support/login.ts";

test("requests, replies and rows make tests that pass", async () => {
  const prices = await Service.start(() => json({ price: 2 }));
  const project = new Project(`
systems:
  erp: sqlite:erp.db
flows:
  hook:
    from: { http: POST /orders/:id, key: headers.params.id }
    steps: [{ set: { shop: 'headers["x-shop"]', day: headers.query.day, id: key } }]
    to: [{ file: out/orders.ndjson }, { name: once, http: "PUT ${prices.url}/{{ key }}", format: xml }]
  echo:
    from: { http: POST /echo }
    steps: [{ filter: body.n > 0 }, { map: { fields: { twice: body.n * 2 } } }]
    reply: true
  quote:
    from: { http: POST /quote }
    steps: [{ invoke: { name: prices, http: "GET ${prices.url}/" } }]
    reply: true
  copy:
    from: { system: erp, table: stock, schedule: every 1h }
    steps: [{ set: { seen: key } }]
    to: { name: mirror, system: erp, table: mirror }
`);
  const database = new Database(project.path("erp.db"));
  database.exec(`create table stock (sku text primary key, free integer); insert into stock values ('007', 3);
    create table mirror (sku text primary key, free integer, seen text)`);
  database.close();
  await project.run();
  const hub = await project.serve();
  const api = await withToken(project, hub);
  await post(
    `${hub.url}/orders/A1?day=monday`,
    { note: "yes", text: "# ${HOME} <b>", none: null },
    { "x-shop": "north" },
  );
  for (const [path, n] of [
    ["echo", 2],
    ["echo", 0],
    ["quote", 1],
  ])
    await post(`${hub.url}/${path}`, { n });
  const rows: any[] = await until(async () => {
    const { messages } = (await api.get("/messages?state=delivered,filtered")).body;
    return messages.length >= 5 && messages;
  });
  for (const { id } of rows) project.write(`tests/${id}.test.yaml`, (await api.get(`/messages/${id}/test`)).text);
  const { tests, error } = await project.json("test");
  expect(error).toBeUndefined();
  expect(tests.flatMap(({ failures }: any) => failures)).toEqual([]);
  expect(tests).toHaveLength(rows.length);

  const { id } = rows.find(({ flow }) => flow === "quote");
  expect(project.read(`tests/${id}.test.yaml`)).toContain("# No answer of prices is stored");
  expect((await api.get(`/messages/${id}`)).body.stages.at(-1)).toMatchObject({ kind: "invoke", outcome: "unknown" });
  expect((await api.get(`/messages/${id}/body?stage=9`)).status).toBe(404);
  expect((await api.get(`/messages/${id}7`)).status).toBe(404);
});

test("what retention has removed, or a project that does not load, leaves more masked and not less", async () => {
  const project = new Project(
    `retention: 1s
objects:
  Person: { key: id, fields: { id: string, ssn: { type: string, sensitive: true } } }
flows:
  people:
    from: { file: in/*, object: Person }
    steps:
      - map: { fields: { id: body.id, line: '"number " + body.ssn' } }
      - dedupe: { by: body.id, within: 1d }
      - map: { fields: { id: body.absent.id } }
    to: { file: out.ndjson }
`,
    { "in/a.ndjson": ndjson([{ id: "P1", ssn: "CANARY" }]) },
  );
  await project.run();
  const [{ id }] = await project.messages();
  await sleep(1100);
  await project.run();
  const { stages } = await project.json("messages", "show", id);
  expect(stages[0].note).toMatch(/Retention/);
  expect(JSON.parse(stages[0].text)).toEqual({ id: "P1", line: "••••" });

  const store = openStore(project.path(".crossdock"));
  onTestFinished(() => store.close());
  const unsure = await show(new Inspector(store, async () => undefined), id, new Sight(undefined, { bodies: true }));
  expect(unsure).toMatchObject({ state: "suspended", sight: "unsure", key: "••••", body: null, repairable: false });
  expect(JSON.stringify(unsure)).not.toMatch(/CANARY|P1/);
});
