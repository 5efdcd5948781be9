import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { hex } from "../../formats/fixed.ts";
import { flow, Project } from "../../support/cli.ts";

const COPYBOOK = "01 SALE.\n  05 SALE-ID PIC X.\n  05 PRICE PIC S9(3)V99 COMP-3.\n";
const FORMAT = "{ type: fixed, copybook: sale.cpy, encoding: cp037 }";
const TOTAL = "    steps: [{ map: { fields: { id: body.SALE_ID, total: body.PRICE.times(2) } } }]";

test.each([
  ["idoc", 2, 2],
  ["as400", 1, 5],
])("the project %s checks, passes its tests and runs", async (template, passed, delivered) => {
  const project = new Project();
  await project.cli("init", "--template", template);
  expect(await project.json("check")).toMatchObject({ ok: true });
  expect(await project.json("test")).toMatchObject({ ok: true, passed });
  expect(await project.run()).toMatchObject({ exit: 0, delivered });
  if (template === "idoc") expect(project.records("out/orders.ndjson")[0]).toMatchObject({ buyer: "Müller Werkzeuge" });
  else
    expect(readFileSync(project.path("out/REORDER.dat"))).toEqual(
      hex("c260f2f0f0404040 0000007f f0f0f4f1f7404040 0000017f"),
    );
});

test("a bad packed number holds back its key, stays bad in a copy, and passes once repaired", async () => {
  const project = new Project(
    flow(`{ file: in/*.dat, key: body.SALE_ID, format: ${FORMAT} }`, "{ file: out.ndjson }", TOTAL),
    {
      "sale.cpy": COPYBOOK,
      "in/a.dat": hex("c100150c c2001a0c c200100c"),
      "repair.json": '{ "SALE_ID": "B", "PRICE": 1.10 }',
    },
  );
  expect(await project.run()).toMatchObject({ exit: 2, delivered: 1, suspended: 1, waiting: 1 });
  const [bad] = await project.json("messages", "list", "--state", "suspended");
  expect(bad).toMatchObject({ key: "B", code: "fixed.bad_number" });
  expect(bad.error).toBe("a.dat, line 2: PRICE (bytes 2 to 4) is not a packed number");

  await project.cli("messages", "resume", bad.id);
  await project.cli("messages", "resubmit", bad.id);
  expect(await project.run()).toMatchObject({ delivered: 0 });
  await project.cli("messages", "resume", bad.id, "--body", "repair.json");
  expect(await project.run()).toMatchObject({ delivered: 2, suspended: 1, waiting: 0 });
  expect(project.read("out.ndjson")).toBe(
    '{"id":"A","total":3.00}\n{"id":"B","total":2.20}\n{"id":"B","total":2.00}\n',
  );
  expect(await project.json("messages", "list", "--state", "suspended")).toMatchObject([{ code: "fixed.bad_number" }]);
});

test("check knows a copybook's fields, and points into it", async () => {
  const project = new Project(flow(`{ file: in/*.dat, format: ${FORMAT} }`, "{ file: out.ndjson }", TOTAL), {
    "sale.cpy": COPYBOOK.replace("PRICE", "PRICES"),
  });
  const said = async () => Object.values(await project.cli("check")).join();
  expect(await said()).toMatch(/^1,.*crossdock.yaml:5.*PRICE/s);
  project.write("sale.cpy", `${COPYBOOK}  05 P POINTER.`);
  expect(await said()).toMatch(/sale.cpy:4.*POINTER is not supported/);
});

test("over HTTP, a header routes a request whose data is parsed, and the answer is packed", async () => {
  const project = new Project(
    `flows:
  double:
    from: { http: POST /double, format: { type: fixed, framing: none, encoding: cp037, fields: { service: 2, data: { width: rest, type: bytes } } } }
    steps:
      - filter: body.service === "S1"
      - { parse: ${FORMAT}, field: data }
      - map: { fields: { SALE-ID: body.data.SALE_ID, PRICE: body.data.PRICE.times(2) } }
    reply: { format: ${FORMAT} }
  text:
    from: { http: POST /text, format: json }
    steps:
      - render: { type: fixed, fields: { id: 3, name: 5 } }
    reply: true
  store:
    from: { http: POST /sales, format: ${FORMAT} }
    to: { file: out.ndjson }
`,
    { "sale.cpy": COPYBOOK },
  );
  const { url } = await project.serve();
  const post = (path: string, body: Buffer | string) => fetch(url + path, { method: "POST", body });
  const answer = await post("/double", hex("e2f1 c100150d"));
  expect(answer.headers.get("content-type")).toBe("application/octet-stream");
  expect(Buffer.from(await answer.arrayBuffer())).toEqual(hex("c100300d"));
  expect(await (await post("/text", '{ "id": 7, "name": "Ann" }')).text()).toBe("7  Ann  ");
  const statuses = ["c100150c", "c100150c c2001a0c", "c100150c c200"].map(
    async (bytes) => (await post("/sales", hex(bytes))).status,
  );
  expect(await Promise.all(statuses)).toEqual([202, 422, 400]);
});

test("an order of CSV rows is typed and suspended whole, and written as rows of two kinds", async () => {
  const to = `{ file: out.txt, format: { type: fixed, layouts: {
      order: { when: { kind: H }, fields: { kind: 1, id: 3, buyer: 4 } },
      lines: { when: { kind: L }, fields: { kind: 1, sku: 2, qty: { width: 3, type: integer } } } } } }`;
  const objects = `objects:
  Order: { key: id, fields: { id: string, buyer: string, lines: "Line[]" } }
  Line: { fields: { sku: string, qty: { type: integer, min: 1 } } }`;
  const from = "{ file: in/*.csv, object: Order, format: { group: { by: ID, into: lines } } }";
  const project = new Project(flow(from, to, objects), {
    "in/a.csv": "ID;Buyer;SKU;Qty\n001;Ann;a;1\n001;;b;20\n002;Bob;a;1\n002;Bob;b;0\n",
  });
  expect(await project.run()).toMatchObject({ received: 2, delivered: 1, suspended: 1 });
  expect(project.read("out.txt")).toBe("H001Ann \nLa 001\nLb 020\n");
});
