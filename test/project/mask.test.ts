import { expect, test } from "vitest";
import { jsonSchema } from "../../src/project/json-schema.ts";
import { loadProject } from "../../src/project/load.ts";
import { fillSecrets, mask, unmask } from "../../src/project/snapshot-mask.ts";
import type { Snapshot } from "../../src/project/snapshot.ts";
import { writeProject } from "./support.ts";

const of = (yaml: string | Buffer, more: Record<string, string> = {}): Snapshot =>
  new Map(Object.entries({ "crossdock.yaml": yaml, ...more }).map(([path, text]) => [path, Buffer.from(text)]));
const yamlOf = (snapshot: Snapshot) => String(snapshot.get("crossdock.yaml"));

// Each secret has "hush" in it, and nothing else has.
const SOUND = `# The old one was postgres://app:hush-a@db/erp
x-shared: &shared hush-b
systems:
  erp: postgres://app:hush%2Fc@db:5432/erp?sslmode=require&sslpassword=hush-d
  dw: { url: "mysql://app@db/dw", password: "hush\\"e" } # password: hush-f
  old: "\${OLD_URL:-postgres://app:hush-g@db/old}"
  mixed: postgres://\${DB_USER:-app}:\${DB_WORD:-hush-h}@db/x
  odbc: odbc:DSN=x;UID=app;PWD={hush;i};X=1
  crm:
    url: https://crm.example.com:8443/a@b
    auth: { bearer: *shared }
    headers: { Authorization: Token hush-j, X-Api-Key: 'hush''k', X-Region: eu }
  bank:
    url: sftp://app@bank
    hostKey: SHA256:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU
    privateKey: |
      -----BEGIN OPENSSH PRIVATE KEY-----
      hush-l
      -----END OPENSSH PRIVATE KEY-----
    passphrase: hush
      m
objects:
  User: { fields: { password: string, token: string } }
flows:
  a:
    from: { http: POST /a, auth: { bearer: [hush-n, hush-o1234] } }
    steps:
      - set: { token: body.token, copy: '"hush-o1234"' }
      - invoke: { http: "GET https://x.example.com/?key=hush-p&id={{ body.id }}", auth: { basic: "app:hush-q" } }
    to:
      - { http: POST https://y.example.com/one, auth: { hmac: hush-r } }
      - { http: POST https://y.example.com/two, auth: { hmac: hush-s } }
      - { http: POST https://z.example.com/, auth: { bearer: "\${Z_TOKEN:-hush-t}" } }
`;

test.for([
  ["UTF-8", (text: string) => Buffer.from(text)],
  ["CRLF", (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`)],
  ["UTF-16", (text: string) => Buffer.from(`\ufeff${text}`, "utf16le")],
] as const)("typed secrets are masked, and come back byte for byte: %s", async ([, encode]) => {
  const root = writeProject({});
  const snapshot = of(encode(SOUND), { "functions.ts": 'export const copy = "hush-o1234";\n' });
  const masked = mask(root, snapshot);
  const text = yamlOf(masked).replaceAll("\0", "");
  expect(text + String(masked.get("functions.ts"))).not.toMatch(/hush/);
  expect(text.split("\n")).toHaveLength(SOUND.split("\n").length);
  for (const kept of [
    "erp: postgres://app:<SECRET_SYSTEMS_ERP_URL_PASSWORD>@db:5432/erp?sslmode=require&",
    "url: https://crm.example.com:8443/a@b",
    "Authorization: Token <SECRET_SYSTEMS_CRM_HEADERS_AUTHORIZATION>,",
    "X-Region: eu",
    "{ password: string, token: string }",
    "token: body.token",
    '"${Z_TOKEN:-<SECRET_FLOWS_A_TO_Z_EXAMPLE_COM_AUTH_BEARER>}"',
  ])
    expect(text).toContain(kept);
  expect(unmask(root, masked, [snapshot])).toEqual(snapshot);
  const releaseOf = async (files: Snapshot) => (await loadProject(root, { snapshot: files })).release;
  expect(await releaseOf(fillSecrets(root, masked, [snapshot]).snapshot)).toEqual(await releaseOf(snapshot));
});

test.for([
  "    password: !hush",
  "    password: *hush",
  "    password: &hush",
  "    password: #hush",
  "    password: @hush",
  "    password: {hush}",
  "    password: [hush",
  '    password: "hush',
  "    password: hush: hush",
  "    password:hush",
  "    pasword: hush",
  "    auth: hush",
  "\tpassword: hush",
  "   password: hush",
  "    auth: { password: hush,hush, user: app }",
  "    other: postgres://app:hush/hush#1@db/x",
  "    # privateKey: |\n    #   -----BEGIN PRIVATE KEY-----\n    #   MIIEvQIBADANBgkqhushhkiG9w0BAQEFAASC",
])("a slip hides its secret, and no other is lost: %j", (line) => {
  const root = writeProject({});
  const rest = "  dw: postgres://app:hush-2@db/dw\n";
  const snapshot = of(`systems:\n  erp:\n    url: postgres://db/erp\n${line}\n${rest}`);
  const masked = mask(root, snapshot);
  expect(yamlOf(masked)).not.toMatch(/hush/);
  expect(yamlOf(mask(root, unmask(root, masked, [snapshot])))).not.toMatch(/hush/);
  expect(unmask(root, masked, [snapshot])).toEqual(snapshot);
  const release = of(`systems:\n${rest}`);
  expect(fillSecrets(root, mask(root, release), [snapshot]).snapshot).toEqual(release);
});

test("every option that is declared a secret is masked", () => {
  const names = new Set(
    [...JSON.stringify(jsonSchema()).matchAll(/"(\w*(?:password|phrase|secret|token|keyId)\w*)":\{/gi)].map(
      ([, name]) => name,
    ),
  );
  names.delete("tokenUrl");
  expect(names.size).toBeGreaterThan(6);
  const yaml = `systems:\n  a:\n${[...names].map((name) => `    ${name}: hush\n`).join("")}`;
  expect(yamlOf(mask(writeProject({}), of(yaml)))).not.toMatch(/hush/);
});

test("a stored release takes each secret as its place has it now, wherever the endpoint stands", async () => {
  const root = writeProject({ ".env": "ERP_URL=postgres://app:from-env@db/erp\nB_TOKEN='b: \"${X}\" #1'\n" });
  const project = (erp: string, ...to: [host: string, token: string][]) =>
    of(`systems: { erp: "${erp}" }
flows:
  a:
    from: { system: erp, table: t }
    to:
${to.map(([host, token]) => `      - { http: POST https://${host}/, auth: { bearer: ${token} } }\n`).join("")}`);
  const stored = mask(root, project("postgres://app:old@db/erp", ["a", "old-a"], ["b", "old-b"]));
  const now = project("${ERP_URL}", ["b", '"${B_TOKEN}"'], ["a", "new-a"]);
  const { release } = await loadProject(root, { snapshot: fillSecrets(root, stored, [now]).snapshot });
  expect(release.flows[0]).toMatchObject({
    source: { system: { url: "postgres://app:from-env@db/erp" } },
    destinations: [{ options: { auth: { bearer: "new-a" } } }, { options: { auth: { bearer: 'b: "${X}" #1' } } }],
  });

  const without = project("${ERP_URL}", ["a", "new-a"], ["c", "new-c"]);
  expect(() => fillSecrets(root, stored, [without])).toThrow(
    /^crossdock.yaml:7:\d+: .*\n.*Set the variable SECRET_FLOWS_A_TO_B_AUTH_BEARER /,
  );
  const set = writeProject({ ".env": "ERP_URL=postgres://a:b@db/erp\nSECRET_FLOWS_A_TO_B_AUTH_BEARER=given\n" });
  expect(yamlOf(fillSecrets(set, stored, [without]).snapshot)).toContain("bearer: given");
});

test("a placeholder that an edit has put in other quotes means the same secret", async () => {
  const root = writeProject({});
  const snapshot = of('systems:\n  erp:\n    url: postgres://db/erp\n    password: a\\b,"c\n');
  const edited = of('systems: { dw: { url: "postgres://db/erp", password: "<SECRET_SYSTEMS_ERP_PASSWORD>" } }\n');
  const { systems } = await loadProject(root, { snapshot: unmask(root, edited, [snapshot]) });
  expect(systems.get("dw")!.system.password).toBe('a\\b,"c');
  expect(() => unmask(root, edited, [of("")])).toThrow(/^crossdock.yaml:1:/);
  await expect(loadProject(root, { snapshot: edited })).rejects.toThrow(/^crossdock.yaml:1:\d+: .* placeholder/);
});
