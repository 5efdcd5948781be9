import { expect, test } from "vitest";
import { traceHeaders, traceOf } from "../../src/message/trace-context.ts";
import { json } from "../support/api.ts";
import { Project, stop, until } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";

const ID = "4bf92f3577b34da6a3ce929d0e0e4736";
const OTHER = "0af7651916cd43dd8448eb211c80319c";
const PARENT = "00f067aa0ba902b7";
const traced = (id = ID) => ({ traceparent: `00-${id}-${PARENT}-01`, tracestate: "rojo=1, congo=t61" });
const inTrace = (id = ID) => new RegExp(`^00-${id}-(?!${PARENT})[0-9a-f]{16}-01$`);

test.each([
  `00-${ID.toUpperCase()}-${PARENT}-01`,
  `00-${"0".repeat(32)}-${PARENT}-01`,
  `00-${ID}-${"0".repeat(16)}-01`,
  `ff-${ID}-${PARENT}-01`,
  `00-${ID}-${PARENT}-01-more`,
  `00-${ID}-${PARENT}-01, 00-${OTHER}-${PARENT}-01`,
  `00-${ID}-${PARENT}-01\n`,
  `00-${ID}-${PARENT}`,
  7,
])("the traceparent %j is ignored", (traceparent) =>
  expect(traceOf({ traceparent, tracestate: "a=1" })).toBeUndefined(),
);

test("a later version is read as far as it is known, and a bad or long tracestate costs only itself", () => {
  const sent = (traceparent: string, tracestate: string) => traceHeaders(traceOf({ traceparent, tracestate })!, "id");
  expect(sent(`01-${ID}-${PARENT}-01-more`, "a=1\r\nb: 2")).toEqual({ traceparent: expect.stringMatching(inTrace()) });
  const long = ["a", "b", "c"].map((key) => `${key}=${"x".repeat(200)}`);
  expect(sent(traced().traceparent, long.join()).tracestate).toBe(long.slice(0, 2).join());
});

test("a trace is carried through calls, splits, topics, groups, retries and a restart", async () => {
  let up = false;
  const service = await Service.start(({ url }) => (url === "/items" && !up ? 503 : json({})));
  const at = (path: string) => service.calls.filter(({ url }) => url === path);
  const parentsAt = (path: string) => at(path).map(({ headers }) => headers.traceparent);
  const project = new Project(`
systems: { crm: "${service.url}" }
flows:
  orders:
    from: { http: POST /orders }
    steps:
      - invoke: { system: crm, http: GET /rate, into: rate, cache: 5m }
      - split: body.items
      - invoke: { system: crm, http: POST /price, into: price }
    to: { topic: items }
  items:
    from: { topic: items }
    to:
      - { system: crm, http: POST /items, retry: { delay: 50ms } }
      - { system: crm, http: POST /own, headers: { TraceParent: mine } }
  groups:
    from: { topic: items }
    steps: [{ aggregate: { size: 4 } }]
    to: { system: crm, http: POST /groups }
  quote:
    steps: [{ invoke: { system: crm, http: POST /quote } }]
`);
  const { token } = await project.json("tokens", "create", "caller");
  const hub = await project.serve();
  const order = (items: number[], headers: Record<string, string>) =>
    post(`${hub.url}/orders`, { items: items.map((n) => ({ n })) }, headers);
  const first = await order([1, 2], { ...traced(), "idempotency-key": "one" });
  const repeat = await order([1, 2], { ...traced(OTHER), "idempotency-key": "one" });
  expect(repeat.body).toEqual(first.body);
  await until(() => at("/own").length === 2);
  await order([3], traced(OTHER));
  await order([4], { traceparent: "nonsense", tracestate: "a=1" });
  await post(`${hub.admin}/api/flows/quote/call`, {}, { ...traced(), authorization: `Bearer ${token}` });
  await until(() => at("/items").length > 4 && at("/groups").length > 0);
  await stop(hub, "SIGKILL");
  up = true;
  expect(await project.run()).toMatchObject({ waiting: 0, suspended: 0 });

  for (const path of ["/rate", "/quote"]) expect(parentsAt(path)).toEqual([expect.stringMatching(inTrace())]);
  expect(parentsAt("/groups")[0]).toMatch(inTrace());
  const parents = new Set<unknown>();
  for (const path of ["/price", "/items"]) {
    for (const [n, id] of [[1, ID], [2, ID], [3, OTHER], [4]] as [number, string?][]) {
      const [{ headers }, ...again] = at(path).filter(({ body }) => body.n === n);
      expect([headers.traceparent, headers.tracestate]).toEqual(
        id ? [expect.stringMatching(inTrace(id)), "rojo=1,congo=t61"] : [undefined, undefined],
      );
      for (const call of again) expect(call.headers.traceparent).toBe(headers.traceparent);
      if (id) parents.add(headers.traceparent);
    }
  }
  expect(parents.size).toBe(6);
  for (const { headers } of at("/own")) expect([headers.traceparent, headers.tracestate]).toEqual(["mine", undefined]);
});

test("a trace is carried from a SOAP request to a SOAP call and a SOAP destination", async () => {
  const service = await Service.start();
  const served = (to: string, steps = "[]") => `
objects: { Order: { fields: { id: string } } }
flows:
  orders: { from: { soap: /orders, operation: Place, object: Order }, steps: ${steps}, to: ${to} }`;
  const far = await new Project(served(`{ http: "POST ${service.url}/" }`)).serve();
  const place = `soap: "${far.url}/orders", operation: Place`;
  const near = await new Project(
    served(`{ ${place} }`, `[{ invoke: { ${place}, into: answer } }, { map: { fields: { id: body.id } } }]`),
  ).serve();
  const [, namespace] = /targetNamespace="([^"]*)"/.exec(await (await fetch(`${near.url}/orders?wsdl`)).text())!;
  const envelope = `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>
    <Place xmlns="${namespace}"><id>7</id></Place></s:Body></s:Envelope>`;
  expect((await post(`${near.url}/orders`, envelope, { ...traced(), "content-type": "text/xml" })).status).toBe(200);
  await until(() => service.calls.length === 2);
  for (const { headers } of service.calls)
    expect([headers.traceparent, headers.tracestate]).toEqual([expect.stringMatching(inTrace()), "rojo=1,congo=t61"]);
});
