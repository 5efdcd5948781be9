import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { flow, ndjson, Project, stop, until, upTo } from "../support/cli.ts";
import { post, type Answer } from "../support/http.ts";
import { ORDER } from "../support/orders.ts";

const OUT = "out.ndjson";
const order = (id: string | number) => ({ id: String(id), qty: 1 });
const type = (name: string) => ({ "content-type": name });

async function serving(options = "", rest = "") {
  const project = new Project(
    flow(`{ http: POST /orders, object: Order${options} }`, `{ file: ${OUT} }`, `${rest}\n${ORDER}`),
  );
  const hub = await project.serve();
  return { project, hub, url: `${hub.url}/orders` };
}

/** A request whose body the test writes by hand. */
function begin(url: string, headers: Record<string, string | number>) {
  const sending = request(url, {
    method: "POST",
    agent: false,
    headers: { ...type("application/x-ndjson"), ...headers },
  });
  sending.on("error", () => {}).flushHeaders();
  const answer = new Promise<IncomingMessage>((resolve) => sending.on("response", resolve));
  return { sending, answer };
}

test("each kind of body gets 202, with the first id and the count", async () => {
  const { project, hub, url } = await serving();
  const large = upTo(60_000).map(order);
  const answers = [
    await post(url, order("json")),
    await post(url, [order("array1"), order("array2")]),
    await post(url, ndjson([order("line1"), order("line2")]), type("application/x-ndjson")),
    await post(url, Buffer.from("id;qty\nK\xf6ln;1\n", "latin1"), type("text/csv; charset=ISO-8859-1")),
    await post(url, "<order><id>xml</id><qty>1</qty></order>", type("application/xml")),
    await post(url, gzipSync(JSON.stringify(order("gzip"))), { "content-encoding": "gzip" }),
    await post(`${url}/`, large),
    await post(url, []),
  ];
  expect(answers.map(({ status, body }) => [status, body.count])).toEqual(
    [1, 2, 2, 1, 1, 1, 60_000, 0].map((count) => [202, count]),
  );
  const chunked = begin(url, {});
  chunked.sending.write('{"id":"chun');
  chunked.sending.end('ked","qty":1}\n');
  expect(JSON.parse(await text(await chunked.answer))).toMatchObject({ count: 1 });
  await stop(hub);
  const small = ["json", "array1", "array2", "line1", "line2", "Köln", "xml", "gzip"].map(order);
  expect(project.records(OUT)).toEqual([...small, ...large, order("chunked")]);
  for (const [at, key] of [
    [1, "array1"],
    [6, "1"],
  ] as const)
    expect(await project.json("messages", "show", answers[at].body.id)).toMatchObject({ key, state: "delivered" });
});

test("a small JSON body reads the same after others of its type, however it is spelled or sent", async () => {
  const { project, hub, url } = await serving();
  const json = (id: string) => `{"id":"${id}","qty":1,"long":12345678901234567890}`;
  const bodies = [
    json("first"),
    json("Köln"),
    `\ufeff${json("mark")}`,
    `\n ${json("space")}\r\n`,
    json("a") + json("b"),
  ];
  for (const body of bodies) await post(url, body);
  for (const id of ["wide", "wide again"])
    await post(url, Buffer.from(json(id), "utf16le"), type("application/json; charset=utf-16le"));
  await post(url, json("last"));
  const bytes = Buffer.from(json("東京"));
  const halves = begin(url, { ...type("application/json"), "content-length": bytes.length });
  await new Promise((resolve) => halves.sending.write(bytes.subarray(0, 8), resolve));
  // By its answer, the hub has read the first half.
  await post(url, json("between"));
  halves.sending.end(bytes.subarray(8));
  expect((await halves.answer).statusCode).toBe(202);
  await stop(hub);
  const ids = ["first", "Köln", "mark", "space", "a", "b", "wide", "wide again", "last", "between", "東京"];
  expect(project.read(OUT)).toBe(ids.map((id) => `${json(id)}\n`).join(""));
});

test("a bad request gets its 4xx as problem+json, and nothing is stored", async () => {
  const { project, hub, url } = await serving("", "limits: { body: 2MiB, record: 4KiB, nesting: 5 }");
  const many = upTo(60_000).map(order);
  const cases: [name: string, status: number, answer: Answer, detail?: RegExp][] = [
    ["cut off", 400, await post(url, '{"id":')],
    ["empty", 400, await post(url, "")],
    ["bad bytes", 400, await post(url, Buffer.from('{"id":"\xff","qty":1}', "latin1"))],
    ["not gzip", 400, await post(url, "{}", { "content-encoding": "gzip" })],
    ["large and cut off", 400, await post(url, JSON.stringify(many).slice(0, -5))],
    ["deep", 400, await post(url, { ...order(1), a: [[[[[[1]]]]]] }), /limits\.nesting/],
    ["bad URL", 400, await post(`${url}/%zz`, order(1))],
    ["no route", 404, await post(`${hub.url}/other`, order(1))],
    ["large body", 413, await post(url, " ".repeat(3 * 2 ** 20)), /limits\.body/],
    ["large record", 413, await post(url, order("x".repeat(5000))), /limits\.record/],
    ["form", 415, await post(url, "id=1", type("application/x-www-form-urlencoded"))],
    ["text", 415, await post(url, order(1), type("text/plain"))],
    ["charset", 415, await post(url, order(1), type("application/json; charset=klingon"))],
    ["brotli", 415, await post(url, order(1), { "content-encoding": "br" })],
    ["rule", 422, await post(url, { id: "A", qty: 0 }), /qty/],
    ["not fields", 422, await post(url, "7")],
    ["last of many", 422, await post(url, [...many, { id: "Z" }]), /qty/],
  ];
  for (const [name, status, answer, detail = /./] of cases) {
    expect
      .soft([answer.status, answer.headers.get("content-type")], name)
      .toEqual([status, "application/problem+json"]);
    expect.soft(answer.body, name).toMatchObject({
      status,
      title: expect.any(String),
      code: expect.any(String),
      detail: expect.stringMatching(detail),
    });
  }
  const wrongMethod = await fetch(url);
  expect([wrongMethod.status, wrongMethod.headers.get("allow")]).toEqual([405, "POST"]);
  const endless = begin(url, {});
  endless.sending.write("\n".repeat(3 * 2 ** 20));
  expect((await endless.answer).statusCode).toBe(413);
  const emptyChunked = begin(url, type("application/json"));
  emptyChunked.sending.end();
  expect((await emptyChunked.answer).statusCode).toBe(400);
  expect(await project.messages()).toEqual([]);
});

test("a request that is cut off stores nothing, and is no fault of the hub's", async () => {
  const { project, hub, url } = await serving();
  for (const count of [2, 100_000]) {
    const body = ndjson(upTo(count).map(order));
    const { sending } = begin(url, { "content-length": body.length + 100 });
    await new Promise((resolve) => sending.write(body, resolve));
    sending.destroy();
  }
  expect((await post(url, order("after"))).status).toBe(202);
  const { stderr } = await stop(hub);
  expect(project.records(OUT)).toEqual([order("after")]);
  expect(stderr).not.toMatch(/"warn"|"error"/);
});

test("a hub that cannot store answers 503 with Retry-After, and leaves files where they are", async () => {
  const project = new Project(
    flow(
      "{ http: POST /orders }",
      `{ file: ${OUT} }`,
      `  files: { from: { file: in/*.csv }, to: { file: ${OUT} } }\nlimits: { freeDisk: 900000GB }`,
    ),
    { "in/a.csv": "id\nA\n" },
  );
  const hub = await project.serve();
  const { status, headers, body } = await post(`${hub.url}/orders`, order(1));
  expect([status, headers.get("content-type"), body.code]).toEqual([503, "application/problem+json", "store.full"]);
  expect(Number(headers.get("retry-after"))).toBeGreaterThan(0);
  expect((await stop(hub)).stderr).toContain("limits.freeDisk");
  expect(await project.run()).toMatchObject({ exit: 2, received: 0 });
  expect([await project.messages(), project.list("in")]).toEqual([[], ["a.csv"]]);
});

test("Expect: 100-continue is granted only to a request that may pass", async () => {
  const { url } = await serving("", "limits: { body: 1KiB }");
  const body = ndjson([order(1)]);
  const good = begin(url, { expect: "100-continue", "content-length": body.length });
  await once(good.sending, "continue");
  good.sending.end(body);
  expect((await good.answer).statusCode).toBe(202);
  const large = begin(url, { expect: "100-continue", "content-length": 5000 });
  const first = await Promise.race([
    once(large.sending, "continue"),
    large.answer.then(({ statusCode }) => statusCode),
  ]);
  expect(first).toBe(413);
});

test("a message has params, query and headers, without the credentials", async () => {
  const project = new Project(
    flow('{ http: "POST /shops/:shop/orders", key: headers.params.shop }', `{ file: ${OUT} }`),
  );
  const hub = await project.serve();
  const { body } = await post(
    `${hub.url}/shops/K%C3%B6ln%2F1/orders?tag=a&tag=b&q=x+y&access_token=canary`,
    {},
    {
      "X-Request-Id": "r1",
      Authorization: "Bearer canary",
      "Proxy-Authorization": "Basic canary",
      Cookie: "session=canary",
      "X-Api-Key": "canary",
      params: "not the real ones",
    },
  );
  await stop(hub);
  const shown = await project.json("messages", "show", body.id);
  expect(shown.key).toBe("Köln/1");
  expect(shown.headers).toMatchObject({
    params: { shop: "Köln/1" },
    query: { tag: ["a", "b"], q: "x y" },
    "x-request-id": "r1",
  });
  expect(JSON.stringify(shown)).not.toContain("canary");
});

test("an upload of bytes may be larger than the record limit", async () => {
  const project = new Project(
    flow(
      '{ http: "POST /files/:name", format: bytes }',
      '{ file: "out/{{ headers.params.name }}", format: bytes }',
      "limits: { record: 1MiB }",
    ),
  );
  const hub = await project.serve();
  const bytes = randomBytes(3 * 2 ** 20);
  expect((await post(`${hub.url}/files/a.pdf`, bytes, type("application/pdf"))).body.count).toBe(1);
  await until(() => project.list("out").includes("a.pdf"));
  expect(readFileSync(project.path("out/a.pdf")).equals(bytes)).toBe(true);
});

describe("Idempotency-Key", () => {
  const keyed = (key: string, token = "token-a") => ({ "idempotency-key": key, authorization: `Bearer ${token}` });
  const AUTH = ", auth: { bearer: [token-a, token-b] }";

  test("a repeat gets the first answer and is stored once, also at the same time and after a kill", async () => {
    const { project, hub, url } = await serving(AUTH);
    const large = upTo(60_000).map(order);
    const send = (url: string) =>
      Promise.all([post(url, order("A"), keyed("small")), post(url, large, keyed("large"))]);
    const answers = await Promise.all(upTo(4).map(() => send(url)));
    await stop(hub, "SIGKILL");
    const again = await project.serve();
    answers.push(await send(`${again.url}/orders`));
    for (const pair of answers)
      expect(pair.map(({ status, body }) => [status, body])).toEqual(answers[0].map(({ body }) => [202, body]));
    await stop(again);
    expect(project.records(OUT)).toHaveLength(60_001);
  });

  test("belongs to one caller and one request, and a refusal does not use it up", async () => {
    const { project, hub, url } = await serving(AUTH);
    expect((await post(url, { id: "A" }, keyed("k"))).status).toBe(422);
    expect((await post(url, order("A"), keyed("k"))).status).toBe(202);
    expect(await post(url, order("B"), keyed("k"))).toMatchObject({ status: 422, body: { code: "http.key_reused" } });
    expect(await post(`${url}?shop=2`, order("A"), keyed("k"))).toMatchObject({ status: 422 });
    expect((await post(url, order("B"), keyed("k", "token-b"))).status).toBe(202);
    await stop(hub);
    expect(project.records(OUT)).toEqual([order("A"), order("B")]);
  });
});

test("SIGTERM lets a request that is under way finish, and delivers it", async () => {
  const { project, hub, url } = await serving();
  const { sending, answer } = begin(url, { expect: "100-continue" });
  await once(sending, "continue");
  hub.child.kill("SIGTERM");
  await until(() => hub.output.stderr.includes("stopping"));
  expect((await fetch(`${hub.admin}/readyz`)).status).toBe(503);
  sending.end(ndjson([order("late")]));
  expect((await answer).statusCode).toBe(202);
  expect((await hub.ended).code).toBe(0);
  expect(project.records(OUT)).toEqual([order("late")]);
});
