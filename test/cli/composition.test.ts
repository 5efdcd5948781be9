import { expect, test } from "vitest";
import { ndjson, Project, until } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";

const JSON_TYPE = { "content-type": "application/json" };
const from = "from: { file: in/*.ndjson, settle: 0s }";

test("a flow that is called again for the same message hands it on once", async () => {
  const service = await Service.start(() => (service.calls.length < 3 ? 500 : 200));
  const project = new Project(
    `flows:
  main:
    ${from}
    steps: [{ gather: { booked: { flow: book }, other: { http: "POST ${service.url}/" } } }]
    to: { file: out.ndjson }
  book:
    to: { file: booked.ndjson }`,
    { "in/a.ndjson": '{"n":1.10}\n' },
  );
  expect(await project.run()).toMatchObject({ exit: 0 });
  expect(service.calls).toHaveLength(3);
  expect(project.records("booked.ndjson")).toEqual([{ n: 1.1 }]);
  expect(project.records("out.ndjson")).toEqual([{ booked: { n: 1.1 }, other: null }]);
});

test("a rendered body leaves as it is, to a file, a service, a call and a caller", async () => {
  const service = await Service.start();
  const project = new Project(`flows:
  main:
    from: { http: POST /in }
    steps: [{ render: { type: xml, root: order } }]
    reply: true
    to: [{ file: out/a.xml }, { http: "POST ${service.url}/to" }, { file: out/a.ndjson }, { flow: call }]
  call:
    steps: [{ parse: xml }, { render: csv }, { invoke: { http: "POST ${service.url}/call" } }]`);
  const hub = await project.serve();
  const answer = await fetch(`${hub.url}/in`, { method: "POST", headers: JSON_TYPE, body: '{"a":"é"}' });
  const xml = await answer.text();
  expect(xml).toContain("<order><a>é</a></order>");
  expect(answer.headers.get("content-type")).toBe("application/xml; charset=utf-8");
  await until(() => service.calls.length === 2 && project.read("out/a.xml") && project.read("out/a.ndjson"));
  expect(project.read("out/a.xml")).toBe(xml);
  expect(project.records("out/a.ndjson")).toEqual([xml]);
  const sent = service.calls.map(({ url, text, headers }) => [url, headers["content-type"], text.replaceAll("\r", "")]);
  expect(sent.sort(([a], [b]) => a!.localeCompare(b!))).toEqual([
    ["/call", "text/csv; charset=utf-8", "a\né\n"],
    ["/to", "application/xml; charset=utf-8", xml],
  ]);
});

test("a group is written to CSV as its rows, whatever the order of their fields", async () => {
  const rows = [{ a: 1, b: "x,y" }, { b: "z", a: 2 }, { b: "w", a: 3 }, { b: "v" }];
  const project = new Project(
    `flows:
  main:
    ${from}
    steps: [{ aggregate: { size: 2 } }]
    to: { file: out.csv }`,
    { "in/a.ndjson": ndjson(rows) },
  );
  expect(await project.run()).toMatchObject({ exit: 0, delivered: 2 });
  expect(project.read("out.csv").replaceAll("\r", "")).toBe('a,b\n1,"x,y"\n2,z\n3,w\n,v\n');
});

test("a group is repaired with a list", async () => {
  const project = new Project(
    `flows:
  main:
    ${from}
    steps: [{ aggregate: { size: 1 } }, { map: { fields: { name: "body[0].name.trim()" } } }]
    to: { file: out.ndjson }`,
    { "in/a.ndjson": "{}\n", "fixed.json": '[{ "name": "mended" }]' },
  );
  expect(await project.run()).toMatchObject({ suspended: 1 });
  const [{ id }] = await project.messages("--state", "suspended");
  await project.json("messages", "resume", id, "--body", project.path("fixed.json"));
  expect(await project.run()).toMatchObject({ exit: 0 });
  expect(project.records("out.ndjson")).toEqual([{ name: "mended" }]);
});

test("a credential that a service echoes in a good answer is not passed on", async () => {
  const token = "canary-4821-canary-4821";
  const service = await Service.start(({ headers }) => {
    return { status: 200, headers: JSON_TYPE, body: JSON.stringify({ seen: headers.authorization }) };
  });
  const project = new Project(
    `flows:
  main:
    ${from}
    steps: [{ invoke: { http: "GET ${service.url}/", auth: { bearer: ${token} } } }]
    to: { file: out.ndjson }`,
    { "in/a.ndjson": "{}\n" },
  );
  await project.run();
  expect(project.records("out.ndjson")).toEqual([{ seen: "Bearer [secret]" }]);
});

test("a caller is answered although an optional call hangs, and is told what a called flow refused", async () => {
  const service = await Service.start(() => "hang");
  const project = new Project(`objects:
  Thing: { fields: { n: integer } }
flows:
  main:
    from: { http: POST /in }
    steps: [{ gather: { own: { flow: inner }, extra: { http: "GET ${service.url}/", optional: true } } }]
    reply: { timeout: 4s }
  inner:
    steps: [{ validate: Thing }]`);
  const hub = await project.serve();
  const [good, bad] = await Promise.all([{ n: 1 }, { n: "x" }].map((body) => post(`${hub.url}/in`, body)));
  expect(good).toMatchObject({ status: 200, body: { own: { n: 1 }, extra: null } });
  expect(bad.status).toBe(422);
  expect(JSON.stringify(bad.body)).not.toContain("crossdock.yaml");
});

test("terminate does not wait out a call that hangs", async () => {
  const service = await Service.start(({ body }) => (body.n === 1 ? "hang" : 200));
  const project = new Project(`flows:
  main:
    from: { http: POST /in }
    steps: [{ invoke: { http: "POST ${service.url}/", timeout: 1h, into: answer } }]
    to: { file: out.ndjson }`);
  const hub = await project.serve();
  const { body } = await post(`${hub.url}/in`, { n: 1 });
  await until(() => service.calls.length === 1);
  await project.json("messages", "terminate", body.id);
  await post(`${hub.url}/in`, { n: 2 });
  await until(() => project.read("out.ndjson"));
  expect(project.records("out.ndjson")).toEqual([{ n: 2, answer: null }]);
});

test("a message cannot be handed to a flow that would drop it", async () => {
  const project = new Project(`flows:
  main: { ${from}, to: { flow: other } }
  other: { steps: [{ set: { a: "1" } }] }`);
  expect((await project.cli("check")).stderr).toContain("flow other has no to and calls nothing");
});
