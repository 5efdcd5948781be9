import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { flow, Project, stop, until } from "../support/cli.ts";
import { corpus, describeCorpus } from "../support/corpus.ts";
import { post, Service } from "../support/http.ts";

test("each record format is read, and written as each other", async () => {
  const record = { id: "007", name: 'Zoë "Z", <&> 中' };
  const outputs = ["csv", "tsv", "ndjson", "json", "xml"].map((type) => `{ file: "out/{{ headers.stem }}.${type}" }`);
  const project = new Project(flow("{ file: in/* }", `[${outputs.join(", ")}]`), {
    "in/a.csv": 'id,name\r\n007,"Zoë ""Z"", <&> 中"\r\n',
    "in/b.json": JSON.stringify([record]),
    "in/c.jsonl": JSON.stringify(record),
    "in/d.xml": '<r><id>007</id><name>Zo&#235; "Z", &lt;&amp;> 中</name></r>',
  });
  expect(await project.run()).toMatchObject({ exit: 0, delivered: 20 });
  project.write("crossdock.yaml", flow("{ file: out/* }", "{ file: again.ndjson }"));
  await project.run();
  expect(project.records("again.ndjson")).toEqual(Array(20).fill(record));
});

test("text is read and written in its encoding", async () => {
  const project = new Project(
    flow(
      "{ file: in/*.txt, format: { type: text, encoding: windows-1252 } }",
      '{ file: "out/{{ headers.stem }}.txt" }',
    ),
    {
      "in/a.txt": Buffer.from("5 \x80\r\nK\xf6ln", "latin1"),
    },
  );
  await project.run();
  expect(project.read("out/a.txt")).toBe("5 €\r\nKöln");
});

test("bytes larger than the record limit pass through to a file and to HTTP", async () => {
  let calls = 0;
  const service = await Service.start(() => (++calls === 1 ? 500 : 200));
  const bytes = randomBytes(5 * 2 ** 20 + 17);
  const project = new Project(
    flow(
      "{ file: in/*, format: bytes }",
      `[{ file: "out/{{ headers.file }}", format: bytes }, { http: PUT ${service.url}/a, format: bytes }]`,
      "limits: { record: 1MiB }",
    ),
    { "in/scan.pdf": bytes },
  );
  expect(await project.run()).toMatchObject({ exit: 0, received: 1, delivered: 2 });
  expect(readFileSync(project.path("out/scan.pdf")).equals(bytes)).toBe(true);
  expect(service.calls.map((call) => call.bytes.equals(bytes))).toEqual([true, true]);
});

test("leading zeros stay", async () => {
  const project = new Project(flow("{ file: in/*.csv }", "{ file: out.json }"), {
    "in/a.csv": 'branch,postcode\n007,"00420"\n',
  });
  await project.run();
  expect(project.read("out.json").trim()).toBe('{"branch":"007","postcode":"00420"}');
});

test("a 64-bit number keeps its digits through a map, a retry, a restart and a resubmit", async () => {
  const service = await Service.start(() => 500);
  const project = new Project(
    flow(
      "{ http: POST /in }",
      `{ http: POST ${service.url}/out }`,
      "    steps: [{ map: { fields: { ref: body.id, price: body.price, none: body.none } } }]",
    ),
  );
  const hub = await project.serve();
  const { body } = await post(`${hub.url}/in`, '{"id":9007199254740993,"price":0.12345678901234567890,"none":null}');
  await until(() => service.calls.length >= 2);
  await stop(hub, "SIGKILL");
  service.reply = () => 200;
  await project.cli("messages", "resubmit", body.id);
  expect(await project.run()).toMatchObject({ exit: 0, delivered: 2 });
  expect(new Set(service.calls.map(({ text }) => text.trim()))).toEqual(
    new Set(['{"ref":9007199254740993,"price":0.12345678901234567890,"none":null}']),
  );
});

test("an XML list is a list, whether it has one item, two or none", async () => {
  const line = (sku: string) => `<line><sku>${sku}</sku></line>`;
  const project = new Project(
    flow(
      "{ file: in/*.xml, object: Order }",
      "{ file: out.ndjson }",
      `    steps: [{ map: { fields: { items: { each: body.line, fields: { code: body.sku } } } } }]
objects:
  Order: { fields: { line: "Line[]" } }
  Line: { fields: { sku: string } }`,
    ),
    {
      "in/1.xml": `<order>${line("A")}</order>`,
      "in/2.xml": `<order>${line("A")}${line("B")}</order>`,
      "in/3.xml": "<order/>",
    },
  );
  await project.run();
  expect(project.records("out.ndjson").map(({ items }) => items)).toEqual([
    [{ code: "A" }],
    [{ code: "A" }, { code: "B" }],
    [],
  ]);
});

describeCorpus("public files, through a whole flow", () => {
  const filesOf = (folder: string, pattern: RegExp) =>
    Object.fromEntries(
      readdirSync(join(corpus, folder))
        .filter((name) => pattern.test(name))
        .map((name) => [`in/${name}`, readFileSync(join(corpus, folder, name))]),
    );

  test("csv-spectrum arrives as published", async () => {
    // The published reading of location_coordinates.csv is of another file.
    const files = filesOf("csv/spectrum", /^(?!location).*\.csv$/);
    const project = new Project(
      flow("{ file: in/*.csv }", '{ file: "out/{{ headers.stem }}.json", per: batch }'),
      files,
    );
    expect(await project.run()).toMatchObject({ exit: 0 });
    expect(project.list("out")).toHaveLength(11);
    for (const name of project.list("out"))
      expect(JSON.parse(project.read(`out/${name}`)), name).toEqual(
        JSON.parse(readFileSync(join(corpus, "csv/spectrum", name), "utf8")),
      );
  });

  test("real CSV files arrive, and those in another encoding do once it is named", async () => {
    const project = new Project(
      flow("{ file: in/*.csv }", '{ file: "out/{{ headers.stem }}.ndjson" }'),
      filesOf("csv/real", /\.csv$/),
    );
    expect(await project.run()).toMatchObject({ suspended: 3 });
    expect(project.records("out/ks_1033_data.ndjson")).toHaveLength(1575);
    expect(await project.messages("--code", "encoding.invalid")).toHaveLength(3);
    project.edit("in/*.csv", "in/*.csv, format: { type: csv, encoding: windows-1252 }");
    await project.cli("messages", "resume", "--all");
    expect(await project.run()).toMatchObject({ exit: 0, delivered: 2 + 638 + 7904 });
    expect(project.read("out/table-with-accents.ndjson")).toContain("Année");
  });

  test("JSON files arrive with the same values", async () => {
    const files = filesOf("feeds", /\.json$/);
    const project = new Project(flow("{ file: in/*.json }", '{ file: "out/{{ headers.stem }}.json" }'), files);
    expect(await project.run()).toMatchObject({ exit: 0, delivered: Object.keys(files).length });
    for (const [name, bytes] of Object.entries(files))
      expect(JSON.parse(project.read(name.replace("in/", "out/"))), name).toEqual(JSON.parse(bytes.toString()));
  });

  test("Peppol invoices are mapped, with every digit of their amounts", async () => {
    const project = new Project(
      flow(
        "{ file: in/*.xml }",
        "{ file: out.csv }",
        `    steps:
      - map:
          fields:
            lines: list(body.InvoiceLine).length
            due: dec(body.LegalMonetaryTotal.PayableAmount["#text"])`,
      ),
      filesOf("xml/peppol", /^(Allowance-example|base-example|Vat-category-S)\.xml$/),
    );
    await project.run();
    expect(project.read("out.csv").trim().split("\n").sort()).toEqual([
      "2,1656.25",
      "3,6125.00",
      "3,8550",
      "lines,due",
    ]);
  });
});
