import { createHmac, generateKeyPairSync, type KeyObject } from "node:crypto";
import { gzipSync } from "node:zlib";
import { SignJWT, UnsecuredJWT } from "jose";
import { expect, test } from "vitest";
import { flow, Project, stop, upTo } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";

type Attempt = [headers: Record<string, string>, body?: string];

const bearer = (token: string): Attempt => [{ authorization: `Bearer ${token}` }];

/** Checks that the good attempts get in, and that the others get 401 and leave nothing. */
async function expectGate(auth: string, good: Attempt[], bad: Attempt[], files = {}): Promise<void> {
  const project = new Project(flow(`{ http: POST /in, auth: ${auth} }`, "{ file: out.ndjson }"), files);
  const hub = await project.serve();
  let accepted = 0;
  for (const [headers, body = "{}"] of good) {
    const answer = await post(`${hub.url}/in`, body, headers);
    expect(answer.status, JSON.stringify(headers)).toBe(202);
    accepted += answer.body.count;
  }
  for (const [headers, body = "{}"] of [[{}] satisfies Attempt, ...bad]) {
    const answer = await post(`${hub.url}/in`, body, headers);
    expect(answer.status, JSON.stringify(headers)).toBe(401);
    expect(answer.headers.get("content-type")).toBe("application/problem+json");
    expect(answer.headers.get("www-authenticate")).toMatch(/^\w+ /);
  }
  await stop(hub);
  expect(project.records("out.ndjson")).toHaveLength(accepted);
}

test("basic", async () => {
  const basic = (login: string): Attempt => [{ authorization: `Basic ${Buffer.from(login).toString("base64")}` }];
  await expectGate(
    '{ basic: { user: shop, password: "pä:ss" } }',
    [basic("shop:pä:ss")],
    [basic("shop:pä"), basic("other:pä:ss"), bearer("pä:ss")],
  );
});

test("bearer", async () => {
  await expectGate(
    "{ bearer: [first, second] }",
    [bearer("first"), [{ authorization: "bearer second" }]],
    [bearer("firs"), bearer(""), [{ authorization: "first" }]],
  );
});

const sign = (body: string | Buffer, secret = "shared") => createHmac("sha256", secret).update(body);

test("hmac", async () => {
  const signed = (signature: string, body = "{}"): Attempt => [{ "x-signature": signature }, body];
  const large = JSON.stringify(upTo(100_000).map((id) => ({ id })));
  await expectGate(
    "{ hmac: shared }",
    [
      signed(`sha256=${sign("{}").digest("hex")}`),
      signed(sign("{}").digest("base64")),
      signed(sign(large).digest("hex"), large),
    ],
    [
      signed(sign("{}", "other").digest("hex")),
      signed(sign("{}").digest("hex"), "{ }"),
      signed(sign("{}").digest("hex"), large),
      // Whoever cannot sign learns nothing of the flow's format or rules.
      signed("00", "{"),
      signed("00", `{,${large}`),
    ],
  );
});

test("a signed body that is broken gets 400, however large", async () => {
  const hub = await new Project(flow("{ http: POST /in, auth: { hmac: shared } }", "{ file: out.ndjson }")).serve();
  const body = `]${" ".repeat(3 * 2 ** 20)}`;
  for (const [bytes, coding] of [
    [body, "identity"],
    [gzipSync(body, { level: 0 }), "gzip"],
  ] as const) {
    const headers = { "x-signature": sign(bytes).digest("hex"), "content-encoding": coding };
    expect((await post(`${hub.url}/in`, bytes, headers)).status, coding).toBe(400);
  }
});

function token(key: Uint8Array | KeyObject, alg: string, claims = {}): Promise<Attempt> {
  return new SignJWT({ iss: "idp", aud: "hub", exp: Date.now() / 1000 + 600, ...claims })
    .setProtectedHeader({ alg })
    .sign(key)
    .then(bearer);
}

test("jwt with a secret", async () => {
  const secret = "s".repeat(32);
  const key = Buffer.from(secret);
  await expectGate(
    `{ jwt: { secret: ${secret}, issuer: idp, audience: hub } }`,
    [await token(key, "HS256")],
    [
      await token(key, "HS256", { exp: Date.now() / 1000 - 60 }),
      await token(key, "HS256", { iss: "other" }),
      await token(key, "HS256", { aud: "other" }),
      await token(Buffer.alloc(32), "HS256"),
      bearer(new UnsecuredJWT({ iss: "idp", aud: "hub" }).encode()),
      bearer("not.a.token"),
    ],
  );
});

const keyPair = () => generateKeyPairSync("ec", { namedCurve: "P-256" });

test("jwt with a public key", async () => {
  const { publicKey, privateKey } = keyPair();
  const pem = publicKey.export({ type: "spki", format: "pem" });
  const bad = [await token(keyPair().privateKey, "ES256"), await token(Buffer.from(pem), "HS256")];
  await expectGate("{ jwt: { publicKey: idp.pem } }", [await token(privateKey, "ES256")], bad, { "idp.pem": pem });
});

test("jwt with a key set, whose outage is not the caller's fault", async () => {
  const { publicKey, privateKey } = keyPair();
  const keys = await Service.start(() => ({
    status: 200,
    body: JSON.stringify({ keys: [publicKey.export({ format: "jwk" })] }),
  }));
  const auth = `{ jwt: { jwks: "${keys.url}/keys" } }`;
  const good = await token(privateKey, "ES256");
  await expectGate(auth, [good], [await token(keyPair().privateKey, "ES256"), await token(Buffer.alloc(32), "HS256")]);
  keys.down();
  const hub = await new Project(flow(`{ http: POST /in, auth: ${auth} }`, "{ file: out.ndjson }")).serve();
  expect((await post(`${hub.url}/in`, {}, good[0])).status).toBe(503);
  expect((await stop(hub)).stderr).toContain(keys.url);
});
