import { expect, test } from "vitest";
import { flow, ndjson, Project } from "../../support/cli.ts";
import { json } from "../../support/api.ts";
import { Service } from "../../support/http.ts";

const ORDERS = `
objects:
  Order:
    key: id
    fields: { id: string, qty: { type: integer, min: 1 }, price: decimal, note: string? }
maps:
  toInvoice:
    fields: { number: body.id, total: body.price.times(body.qty), tier: body.buyer.tier.trim() }
flows:
  orders:
    from: { file: in/*.csv, object: Order }
    steps:
      - filter: body.note !== "test"
      - invoke: { name: buyers, http: "GET \${CRM}/buyers/{{ key }}", into: buyer }
      - choose: [{ when: body.qty > 1, steps: [{ headers: { bulk: "true" } }] }, { otherwise: [] }]
      - map: toInvoice
    to:
      - { name: crm, http: "PUT \${CRM}/invoices/{{ key }}" }
      - { name: archive, file: out/invoices.csv }
      - { name: large, file: out/large.ndjson, where: body.total.gt(1000) }
`;

const outline = ({ stages }: any) => stages.map(({ name, outcome, stored }: any) => [name, outcome, stored]);

async function saveTests(project: Project, ids: string[]): Promise<void> {
  for (const { stdout } of await Promise.all(ids.map((id) => project.cli("messages", "show", id, "--test"))))
    project.write(`tests/${project.list("tests").length}.test.yaml`, stdout);
}

test("a journey has the body at each step, says what is stored, and makes a test that passes", async () => {
  const crm = await Service.start(({ method, url }) => {
    if (method === "GET") return json(url.endsWith("A3") ? {} : '{"tier":" gold ","limit":12345678901234567890.5}');
    return url.endsWith("A5") ? { status: 422, body: "account closed" } : 200;
  });
  const rows = "id;qty;price;note\n007;3;0,10;\nA2;1;5;test\nA3;1;5;\nA4;0;5;\nA5;1;5;\n";
  const project = new Project(ORDERS, { "in/monday.csv": rows });
  project.env.CRM = crm.url;
  await project.run();
  const ids = (await project.messages()).sort((a, b) => a.key.localeCompare(b.key)).map(({ id }) => id);
  const calls = crm.calls.length;
  const [good, filtered, unmapped, broken, refused] = await Promise.all(
    ids.map((id) => project.json("messages", "show", id)),
  );

  expect(outline(good)).toEqual([
    ["as it arrived", "passed", true],
    ["typed as Order", "passed", false],
    ['filter body.note !== "test"', "passed", false],
    ["invoke buyers", "passed", true],
    ["headers", "passed", false],
    ["map toInvoice", "passed", false],
  ]);
  const texts = good.stages.map(({ text }: any) => text);
  expect(texts[0]).toContain('"price": "0,10"');
  expect(texts[1]).toContain('"price": 0.10');
  expect(texts[3]).toContain('"limit": 12345678901234567890.5');
  expect(JSON.parse(good.stages[4].headers)).toMatchObject({ bulk: true, file: "monday.csv" });
  expect(good).toMatchObject({ changed: false, passedBy: ["large"] });
  expect(good.deliveries).toMatchObject([
    { to: "archive", stored: true, framed: expect.stringMatching(/^number,total,tier\s+007,0.30,gold\s+$/) },
    {
      to: "crm",
      stored: true,
      sent: crm.calls.find(({ url }) => url === "/invoices/007")!.text,
      values: { key: "007" },
    },
  ]);
  expect(outline(filtered).at(-1)).toEqual(['filter body.note !== "test"', "filtered", false]);
  expect(outline(unmapped).at(-1)).toEqual(["map toInvoice", "failed", false]);
  expect(unmapped.place).toEqual({ file: "crossdock.yaml", line: 8 });
  expect(broken.stages.at(-1)).toMatchObject({ kind: "typed", outcome: "failed", code: "check.min" });
  expect(refused.deliveries[1]).toMatchObject({ state: "suspended", answer: "account closed" });

  await saveTests(project, ids);
  expect(project.read("tests/0.test.yaml")).toMatch(
    /limit: 12345678901234567890\.5[^]*crm:\s+- number: "007"\s+total: 0.30?\n/,
  );
  expect(await project.json("test")).toMatchObject({ ok: true, passed: 5 });

  project.edit("tier.trim()", 'tier?.trim().toUpperCase() ?? "none"');
  await project.cli("deploy");
  const [before, mended, tested] = await Promise.all([
    project.json("messages", "show", ids[0]),
    project.json("messages", "show", ids[2]),
    project.json("test", "tests/0.test.yaml"),
  ]);
  expect(before.changed).toBe(true);
  expect(before.stages.at(-1).text).toContain("GOLD");
  expect(before.deliveries[1].sent).toContain("gold");
  expect(mended).toMatchObject({ state: "suspended", changed: true });
  expect(mended.stages.at(-1).text).toContain('"tier": "none"');
  expect(tested.ok).toBe(false);
  expect(crm.calls).toHaveLength(calls);
});

test("a test of an item or a group has the inputs that it came of, and follows them into other flows", async () => {
  const stock = await Service.start(({ url }) => json({ free: url.length }));
  const project = new Project(
    `flows:
  orders:
    from: { file: in/*.ndjson }
    ordered: true
    steps:
      - split: body.lines
      - gather: { stock: { http: "GET ${stock.url}/{{ body.sku }}" } }
        into: found
      - aggregate: { size: 3 }
    to: { topic: picks }
  picking:
    from: { topic: picks }
    steps: [{ map: { fields: { free: body.map((line) => line.found.stock.free), odd: { value: "a: #b\\n" } } } }]
    to: { file: "out/picks.xml" }
`,
    {
      "in/a.ndjson": ndjson([
        { id: 1, lines: [{ sku: "A" }, { sku: "BB" }] },
        { id: 2, lines: [{ sku: "CCC" }] },
      ]),
    },
  );
  await project.run();
  const all = await project.messages();
  const pick = (state: string, flow: string) => all.find((row) => row.state === state && row.flow === flow).id;
  const ids = [
    pick("split", "orders"),
    pick("aggregated", "orders"),
    pick("delivered", "orders"),
    pick("delivered", "picking"),
  ];
  const [item, copy] = await Promise.all([ids[1], ids[3]].map((id) => project.json("messages", "show", id)));
  expect(outline(item).map(([name]: string[]) => name)).toEqual(["as split gave it", "gather", "aggregate"]);
  expect(copy).toMatchObject({
    parent: ids[2],
    deliveries: [{ stored: false, framed: project.read("out/picks.xml") }],
  });
  await saveTests(project, ids);
  expect(project.read("tests/1.test.yaml")).toMatch(/id: 1[^]*id: 2[^]*picking\/out\/picks.xml:/);
  expect(await project.json("test")).toMatchObject({ ok: true, passed: 4 });
});

test("a look runs no code that could act, and gives large and binary bodies whole only when asked", async () => {
  const bytes = Buffer.from(Array.from({ length: 3000 }, (_, at) => at % 256));
  const project = new Project(
    `${flow("{ file: in/*.ndjson }", "{ file: out.ndjson }", "    steps: [{ code: pure.ts }, { code: acts.ts }]")}
  scans:
    from: { file: in/*.bin, format: bytes }
    to: { name: shelf, file: "out/{{ headers.file }}", format: bytes }
limits: { record: 100000 }
`,
    {
      "pure.ts":
        'import { createHash } from "node:crypto";\nexport default ({ body }) => ({ hash: createHash("md5").update(body.text).digest("hex") });',
      "acts.ts":
        'import fs from "node:fs";\nexport default ({ body }) => { try { fs.appendFileSync("acts.log", "x"); } catch {} return body; };',
      "in/a.ndjson": ndjson([{ text: "long ".repeat(15_000) }]),
      "in/small.bin": bytes,
      "in/stored.bin": Buffer.concat(Array(50).fill(bytes)),
    },
  );
  await project.run();
  const journeys = await Promise.all((await project.messages()).map(({ id }) => project.json("messages", "show", id)));
  const [long, small, stored] = ["a.ndjson", "small.bin", "stored.bin"].map((file) =>
    journeys.find(({ headers }) => headers.file === file),
  );
  expect(long.stages).toMatchObject([
    { shown: { form: "cut", bytes: 75_016 } },
    { outcome: "passed", text: expect.stringContaining("hash") },
    { outcome: "unknown", note: expect.stringContaining("node:fs") },
  ]);
  expect(project.read("acts.log")).toBe("x");
  expect(small.stages[0].shown).toEqual({ format: "bytes", bytes: 3000, form: "binary" });
  expect(stored.deliveries[0].shown).toEqual({ format: "bytes", bytes: 150_000, form: "binary" });

  const whole = async (id: string, ...part: string[]) => {
    const { child, ended } = project.start(["messages", "show", id, ...part]);
    child.stdout!.setEncoding("latin1");
    return Buffer.from((await ended).stdout, "latin1");
  };
  const [text, first, second] = await Promise.all([
    whole(long.id, "--stage", "0"),
    whole(small.id, "--stage", "0"),
    whole(stored.id, "--sent", "shelf"),
  ]);
  expect(JSON.parse(text.toString()).text).toHaveLength(75_000);
  expect(first.equals(bytes) && second.equals(Buffer.concat(Array(50).fill(bytes)))).toBe(true);
});
