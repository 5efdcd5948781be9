import { expect, test } from "vitest";
import { post, Service, type Reply } from "../support/http.ts";
import { BANK, call, envelope, SHOP, start } from "./support.ts";

const quote = (id: string) => `<Quote><id>${id}</id><price>19.90</price></Quote>`;
const pay = (currency: string) =>
  `<pay><account>1</account><money currency="${currency}"><amount>2</amount></money></pay>`;
const SESSION = '<Session e:mustUnderstand="1"><tenant>north</tenant></Session>';

test("a flow answers with its last body, once for each Idempotency-Key", async () => {
  const { rig, url } = await start(SHOP, BANK);
  const ask = (id: string) => call(`${url()}/shop`, envelope(quote(id)), { "idempotency-key": "k" });
  const { status, text } = await ask("9007199254740993");
  expect([status, text.replaceAll("ns1:", "")]).toEqual([
    200,
    expect.stringContaining(
      '<QuoteResponse><id>9007199254740993</id><total>59.70</total><notes>one</notes><gift xsi:nil="true"/></QuoteResponse>',
    ),
  ]);
  expect((await ask("9007199254740993")).text).toBe(text);
  expect((await ask("1")).text).toContain("http.key_reused");
  expect(await rig.states()).toBe("delivered");
  expect((await call(`${url()}/bank`, envelope(pay("EUR"), SESSION))).text).toContain(
    "<ns1:payResponse><return>3</return>",
  );
});

test("what onError gives is the Fault's detail, as the WSDL declares it", async () => {
  const { url } = await start(SHOP, BANK);
  const { text } = await call(`${url()}/bank`, envelope(pay("XXX"), SESSION));
  expect(text).toMatch(
    /"urn:bank:types".*soap:Client.*<detail><ns1:Declined><why>declined<\/why><\/ns1:Declined><\/detail>/,
  );
});

test.each<[Reply, string]>([
  [{ status: 500, body: "stack at /srv/app" }, "reply.failed"],
  ["hang", "reply.timeout"],
  [{ status: 200, body: '{"a b":"/srv/app"}' }, "reply.failed"],
])("a backend that answers %j is the receiver's Fault, and stays hidden", async (reply, code) => {
  const backend = await Service.start(() => reply);
  const steps = `[{ invoke: { http: "POST ${backend.url}/x" } }]`;
  const timeout = reply === "hang" ? "300ms" : "30s";
  const { url } = await start(
    `flows:\n  f: { from: { soap: /s, operation: Get }, steps: ${steps}, reply: { timeout: ${timeout} } }`,
  );
  const { status, text } = await call(`${url()}/s`, envelope("<Get/>", "", 12));
  expect([status, text]).toEqual([500, expect.stringMatching(new RegExp(`soap:Receiver.*<code>${code}</code><id>`))]);
  expect(text).not.toMatch(/srv|127\.0/);
});

test("one hub invokes another by its WSDL, and no digit is lost", async () => {
  const auth = "auth: { wss: { user: hub, password: s3cret, digest: true } }";
  const shop = await start(SHOP.replace("object: Ask }", `object: Ask, ${auth} }`), BANK);
  const invoke = `{ soap: "${shop.url()}/shop", operation: Quote, port: ShopServiceSoap12, ${auth} }`;
  const { url } = await start(`flows:\n  f: { from: { http: POST /q }, steps: [{ invoke: ${invoke} }], reply: true }`);
  const answer = await call(`${url()}/q`, '{"price":"0.10","id":9007199254740993}', {
    "content-type": "application/json",
  });
  expect(answer.text.trim()).toBe('{"id":9007199254740993,"total":0.30,"notes":["one"],"gift":null}');
  expect((await post(`${url()}/q`, { id: 0, price: 1 })).status).toBe(502);
});
