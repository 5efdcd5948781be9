import { request } from "node:http";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { preferenceOf } from "../../src/adapters/http/negotiation.ts";
import { Project, stop, until } from "../support/cli.ts";
import { post, Service, type Reply } from "../support/http.ts";

const ID = "crossdock-message-id";
const json = (body: unknown): Reply => ({
  status: 200,
  body: JSON.stringify(body),
  headers: { "content-type": "application/json" },
});

test("each outcome has its status, and names its message", async () => {
  const service = await Service.start(({ body }) => (body.reply === "ok" ? json({ fine: true }) : body.reply));
  const project = new Project(`
objects:
  Named: { fields: { name: string } }
maps:
  sorry: { fields: { sorry: { value: true } } }
flows:
  ask:
    from: { http: POST /ask }
    steps:
      - filter: body.name !== "nobody"
      - validate: Named
      - set: { letters: body.list.length }
      - invoke: { http: POST ${service.url}/secret-path, timeout: 3s }
    reply: true
  shaped:
    from: { http: POST /shaped }
    steps: [{ invoke: { http: POST ${service.url}/ } }]
    reply: { onError: sorry }
`);
  const hub = await project.serve();
  const good = { name: "a", list: [], reply: "ok" };
  const answered = await post(`${hub.url}/ask`, good);
  expect([answered.status, answered.body]).toEqual([200, { fine: true }]);
  await project.untilMessages(1);
  expect(await project.json("messages", "show", answered.headers.get(ID)!)).toMatchObject({ flow: "ask" });
  for (const [change, status] of [
    [{ name: "nobody" }, 404],
    [{ name: null }, 422],
    [{ list: null }, 500],
    [{ reply: 400 }, 502],
    [{ reply: "hang" }, 504],
  ] as const) {
    const { headers, body, ...answer } = await post(`${hub.url}/ask`, { ...good, ...change });
    expect([answer.status, headers.get("content-type")]).toEqual([status, "application/problem+json"]);
    expect(body).toMatchObject({ status, id: headers.get(ID), code: headers.get("crossdock-error") });
    expect(JSON.stringify(body)).not.toMatch(/secret-path|127\.0/);
  }
  const shaped = await post(`${hub.url}/shaped`, { reply: 400 });
  expect([shaped.status, shaped.body, shaped.headers.has(ID)]).toEqual([502, { sorry: true }, true]);
});

test("a request with no body takes the object's fields from its URL", async () => {
  const project = new Project(`
objects:
  Customer: { key: id, fields: { id: string, name: string, depth: integer? } }
  Search: { fields: { limit: integer, tags: "string[]?" } }
flows:
  one: { from: { http: GET /customers/:id, object: Customer }, reply: true }
  search: { from: { http: GET /search, object: Search }, reply: true }
  cancel: { from: { http: POST /orders/:id/cancel }, steps: [{ set: { id: headers.params.id } }], reply: true }
  drop: { from: { http: DELETE /customers/:id, object: Customer }, to: { file: dropped.ndjson } }
`);
  const hub = await project.serve();
  const call = async (path: string, method = "GET") => {
    const response = await fetch(hub.url + path, { method });
    return [response.status, await response.json().catch(() => {})];
  };
  expect(await call("/customers/007%2F%C3%A4?id=8&depth=2&other=1")).toEqual([200, { id: "007/ä", depth: 2 }]);
  expect(await call("/search?limit=5&tags=a&tags=b")).toEqual([200, { limit: 5, tags: ["a", "b"] }]);
  expect(await call("/search?limit=many")).toMatchObject([422, { field: "limit" }]);
  expect(await call("/orders/9/cancel", "POST")).toEqual([200, { id: "9" }]);
  expect(await call("/customers/7", "DELETE")).toMatchObject([202, { count: 1 }]);
  expect(await call("/customers/7", "HEAD")).toEqual([405, undefined]);
  await stop(hub);
  expect(project.records("dropped.ndjson")).toEqual([{ id: "7" }]);
  expect(await project.messages("--flow", "one")).toHaveLength(1);
});

test("the answer's format follows the flow, or else the body and Accept", async () => {
  const hub = await new Project(`
limits: { record: 1MiB }
flows:
  echo: { from: { http: POST /echo }, reply: true }
  table: { from: { http: POST /table }, reply: { format: csv } }
  signed: { from: { http: POST /signed, auth: { hmac: shared } }, reply: true }
`).serve();
  const call = async (path: string, body: any, type = "application/json", more = {}) => {
    const response = await fetch(hub.url + path, {
      method: "POST",
      body,
      duplex: "half",
      headers: { "content-type": type, ...more },
    } as RequestInit);
    return [response.status, response.headers.get("content-type")!.split(";")[0], await response.text()];
  };
  const exact = '{"id":9007199254740993,"name":"Zoë"}';
  const xml = { accept: "application/xml" };
  expect(await call("/echo", exact)).toEqual([200, "application/json", exact]);
  expect(await call("/echo", exact, undefined, xml)).toEqual([
    200,
    "application/xml",
    expect.stringContaining("<id>9007199254740993</id>"),
  ]);
  expect(await call("/echo", '{"a b":1}', undefined, xml)).toEqual([200, "application/json", '{"a b":1}']);
  expect(await call("/echo", "hi", "text/plain")).toEqual([200, "text/plain", "hi"]);
  expect(await call("/echo", "hi", "text/plain", { accept: "application/json" })).toEqual([
    200,
    "application/json",
    '"hi"',
  ]);
  expect(await call("/echo", "\0", "application/octet-stream")).toEqual([200, "application/octet-stream", "\0"]);
  expect(await call("/table", '[{"a":1},{"a":2}]', undefined, xml)).toEqual([
    200,
    "text/csv",
    expect.stringMatching(/^a\r?\n1\r?\n2/),
  ]);
  const gzip = { "content-encoding": "gzip" };
  expect(await call("/echo", gzipSync(exact), undefined, gzip)).toEqual([200, "application/json", exact]);

  const sized = (size: number) => JSON.stringify({ text: "x".repeat(size) });
  const chunked = (text: string) => new Blob([text]).stream();
  expect((await call("/echo", chunked(sized(900_000))))[2]).toBe(sized(900_000));
  const many = JSON.stringify(Array.from({ length: 200_000 }, (_, id) => ({ id })));
  for (const body of [sized(2 ** 20), chunked(many)]) expect((await call("/echo", body))[0]).toBe(413);
  expect((await call("/echo", gzipSync(many), undefined, gzip))[0]).toBe(413);
  for (const body of ["", "{"]) expect((await call("/echo", body))[0]).toBe(400);
  expect((await call("/echo", "a", "image/png"))[0]).toBe(415);
  for (const body of ["{}", chunked("{}")])
    expect((await call("/signed", body, undefined, { "x-signature": "00" }))[0]).toBe(401);
});

test("Accept", () => {
  const cases = {
    "*/*": undefined,
    "application/json, text/plain, */*": undefined,
    "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8": undefined,
    "application/xml;q=0": undefined,
    "Text/XML, */*;q=0.1": "xml",
    "application/json;q=0.5, application/xml": "xml",
    "application/xml, application/json": "json",
  };
  for (const [accept, preference] of Object.entries(cases)) expect(preferenceOf(accept), accept).toBe(preference);
  fc.assert(
    fc.property(fc.string(), (accept) => [undefined, "json", "xml"].includes(preferenceOf(accept))),
    { seed: 1 },
  );
});

test("a repeated Idempotency-Key gets the first success, after a hang-up or a kill too", async () => {
  let open = () => {};
  const service = await Service.start(() => 400);
  const project = new Project(`
flows:
  pay: { from: { http: POST /pay }, steps: [{ invoke: { http: POST ${service.url}/ } }], reply: true }
`);
  let hub = await project.serve();
  const key = { "idempotency-key": "k" };
  const pay = async (body = {}) => {
    const answer = await post(`${hub.url}/pay`, body, key);
    return [answer.status, answer.body, answer.headers.get(ID)];
  };
  expect((await pay())[0]).toBe(502);

  service.reply = () => new Promise((resolve) => (open = () => resolve(json({ call: service.calls.length }))));
  const impatient = request(`${hub.url}/pay`, {
    method: "POST",
    headers: { ...key, "content-type": "application/json" },
  });
  impatient.on("error", () => {}).end("{}");
  await until(() => service.calls.length === 2);
  impatient.destroy();
  const repeats = Promise.all([pay(), pay()]);
  // Other requests are served meanwhile.
  expect((await post(`${hub.url}/pay`, "{")).status).toBe(400);
  open();
  const [first, second] = await repeats;
  expect(first).toEqual([200, { call: 2 }, expect.any(String)]);
  expect(second).toEqual(first);

  expect((await stop(hub, "SIGKILL")).stderr).not.toContain("refused:");
  hub = await project.serve();
  expect(await pay()).toEqual(first);
  expect(await pay({ other: 1 })).toMatchObject([422, { code: "http.key_reused" }, null]);
  expect(service.calls).toHaveLength(2);
});
