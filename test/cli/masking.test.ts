import { expect, test } from "vitest";
import { withoutValues } from "../../src/message/discreet.ts";
import { Values } from "../../src/admin/masking/values.ts";
import { Project, until } from "../support/cli.ts";
import { Service } from "../support/http.ts";
import { withToken, type Client } from "../support/login.ts";

const PAYMENTS = `
objects:
  Payment:
    key: id
    fields:
      id: string
      iban: { type: string, column: Account No, pattern: "^DE", sensitive: true }
      salary: { type: decimal, sensitive: true }
      memo: { type: string, maxLength: 20 }
      people: "Person[]?"
  Person:
    key: ssn
    fields: { name: string, ssn: { type: string, sensitive: true } }
alerts:
  - { on: [suspended], after: 0s, to: { file: alerts.ndjson } }
lookups:
  banks: { none: none }
flows:
  payments:
    from: { file: in/*, object: Payment }
    steps:
      - map:
          fields:
            id: body.id
            account: body.iban
            pay: body.salary
            line: body.memo + " to " + body.iban.toLowerCase()
            bank: 'body.id === "unknown" ? lookup("banks", body.iban) : "ok"'
    to:
      - { name: bank, where: body.pay.gt(0), http: "POST \${BANK}/pay/{{ body.account }}" }
      - { name: sheet, file: out/a.csv, format: { type: csv, delimiter: ";", decimal: ",", encoding: utf-16le } }
      - { name: book, file: "out/{{ key }}.xlsx" }
      - { name: document, file: "out/{{ key }}.xml" }
      - { topic: paid }
  ledger:
    from: { topic: paid }
    steps: [{ split: "[body.line]" }, { map: { fields: { text: body, token: { value: "\${API_TOKEN}" } } } }]
    to: { file: out/ledger.ndjson }
  people:
    from: { file: people/*, object: Person }
    to: { name: shelf, file: "out/{{ key }}.json" }
`;

// Each sensitive value holds one of these, and no other value does.
const SENSITIVE = /canary|98765/i;
const CONTENT = /canary|98765|sparrow/i;

const FILES = {
  "in/a.csv": `id,Account No,salary,memo
good,"DE&<CANARY"" é/1",98765.40,sparrow
refused,DE CANARY 2,98765.10,sparrow
unknown,DE CANARY 3,98765.42,sparrow
pattern,FR CANARY 4,98765.43,sparrow
type,DE CANARY 5,98765x,sparrow
long,DE CANARY 6,98765.44,a sparrow too long for its field
`,
  "in/b.json":
    '{"id":"nested","iban":"DE CANARY 7","salary":98765.4,"memo":"sparrow","people":[{"name":"sparrow","ssn":"CANARY 8"}]}',
  "in/broken.json": '{"iban": CANARY}',
  "people/a.json": '[{"name":"sparrow","ssn":"CANARY-9"},{"name":"sparrow","ssn":"CANARY-9"}]',
};

async function served() {
  const bank = await Service.start(({ body, text, url }) =>
    body.id === "refused" && body.bank === "ok"
      ? { status: 422, body: `closed: ${url} ${text} {"ssn":"CANARY 10"}` }
      : 200,
  );
  const project = new Project(PAYMENTS, FILES);
  project.env = { BANK: bank.url, API_TOKEN: "hush-hush-123" };
  const { stdout, stderr } = await project.cli("run");
  return { bank, log: stdout + stderr, project, hub: await project.serve() };
}

/** Every answer that has to do with messages. */
async function everything(client: Client, ids: string[]): Promise<string[]> {
  const paths = [
    "/messages",
    "/messages/summary",
    "/overview",
    "/flows",
    "/flows/payments/runs",
    "/overview/payments",
    "/alerts",
    "/journal",
    "/audit",
  ];
  for (const id of ids) {
    const { stages, deliveries } = (await client.get(`/messages/${id}`)).body;
    const parts = [
      ...stages.map((_: unknown, at: number) => `stage=${at}`),
      ...deliveries.map(({ to }: any) => `to=${encodeURIComponent(to)}`),
    ];
    const own = ["", "/test", "/repair", "/repair?action=resubmit", ...parts.map((part) => `/body?${part}`)];
    paths.push(...own.map((path) => `/messages/${id}${path}`));
  }
  const answers = await Promise.all(paths.map((path) => client.get(path)));
  expect(answers.filter(({ status }) => status >= 500).map(({ text }) => text)).toEqual([]);
  // In any encoding.
  return answers.map(({ text }, at) => `${paths[at]} ${text.replaceAll("\0", "")}`);
}

test("no answer and no command gives a sensitive value, or any content, to whoever may not see it", async () => {
  const { project, log, hub } = await served();
  const [all, masked, viewer] = await Promise.all([
    withToken(project, hub),
    withToken(project, hub, "admin"),
    withToken(project, hub, "operator"),
  ]);
  const rows: any[] = (await all.get("/messages")).body.messages.filter(({ flow }: any) => !/alert/.test(flow));
  const ids = rows.map(({ id }) => id);
  const idOf = (key: string) => rows.find((row) => row.key === key && row.flow === "payments").id;
  expect(rows).toHaveLength(16);
  expect((await all.post("/messages/terminate", { key: "CANARY-9", state: "suspended" })).body.count).toBe(1);

  const whole = await everything(all, ids);
  expect(whole.filter((text) => SENSITIVE.test(text)).length).toBeGreaterThan(100);
  expect(project.read("out/ledger.ndjson")).toContain("hush");
  expect(whole.filter((text) => text.includes("hush"))).toEqual([]);
  const seen = await everything(masked, ids);
  expect(seen.filter((text) => SENSITIVE.test(text))).toEqual([]);
  expect(seen.filter((text) => CONTENT.test(text)).length).toBeGreaterThan(100);
  expect((await everything(viewer, ids)).filter((text) => CONTENT.test(text))).toEqual([]);
  expect(project.read("alerts.ndjson")).toContain("http.422");
  expect(project.read("alerts.ndjson") + log + hub.output.stderr).not.toMatch(SENSITIVE);

  const refused = (await masked.get(`/messages/${idOf("refused")}`)).body;
  expect(JSON.parse(refused.stages[2].text)).toEqual({
    id: "refused",
    account: "••••",
    pay: "••••",
    line: "sparrow to ••••",
    bank: "ok",
  });
  expect(refused.deliveries[0].answer).toMatch(/^closed: \/pay\/•••• \{"id":"refused"/);
  expect((await viewer.get(`/messages/${idOf("refused")}`)).body).toMatchObject({
    sight: "none",
    error: expect.stringMatching(/answered 422/),
  });
  // Not even the store has it.
  expect(rows.find(({ key }) => key === "pattern").error).toBe(
    "a.csv, line 5: iban is ••••, which does not match pattern: ^DE",
  );

  const found = async (client: Client, query: string) => (await client.get(`/messages?${query}`)).body.messages.length;
  for (const guess of ["search=canary", "search=de%20c", "search=98765", "search=to%20de", "key=CANARY-9"])
    expect([guess, await found(masked, guess), (await found(all, guess)) > 0]).toEqual([guess, 0, true]);
  expect((await masked.post("/messages/resubmit", { search: "canary", dryRun: true })).body.count).toBe(0);
  expect(await found(masked, "search=sparrow&flow=people")).toBe(2);

  const said = await Promise.all(
    [
      ["list"],
      ["list", "--search", "canary"],
      ["summary"],
      ["show", idOf("refused")],
      ["show", idOf("nested"), "--json"],
    ].map((args) => project.cli("messages", ...args)),
  );
  expect(said.map(({ stdout }) => stdout).join("")).not.toMatch(SENSITIVE);
  expect(said[1].stdout).toMatch(/^No message matches.*--reveal/);
  expect((await project.cli("messages", "show", idOf("refused"), "--reveal")).stdout).toContain("DE CANARY 2");
});

test("a repair keeps every digit, puts masked values back, and is audited without its body", async () => {
  const { bank, project, hub } = await served();
  const [masked, operator] = await Promise.all([withToken(project, hub, "admin"), withToken(project, hub, "operator")]);
  const idOf = async (key: string) => (await masked.get(`/messages?key=${key}&flow=payments`)).body.messages[0].id;
  const id = await idOf("refused");
  const path = `/messages/${id}/repair`;
  const { body: draft, given } = (await masked.get(path)).body;
  expect([given, JSON.parse(draft)]).toMatchObject([
    "bank",
    { account: "••••#1", pay: "••••#2", line: "sparrow to ••••#3" },
  ]);

  const refusal = async (body: string) => (await masked.post(path, { body })).body.detail;
  expect(await refusal(draft.replace('"ok"', "ok"))).toMatch(/^line 6: .*column 11/);
  expect(await refusal(draft.replace('"ok"', '"••••#1"'))).toBe("bank holds a mask that was changed or moved");
  expect(await refusal(draft.replace("sparrow", "crow"))).toBe("line holds a mask that was changed or moved");
  expect(await refusal("{} {}")).toMatch(/one value/);
  expect((await operator.post(path, { body: "{}" })).status).toBe(403);

  expect((await masked.post(path, { body: draft.replace('"ok"', "12345678901234567890.125") })).body.count).toBe(1);
  await until(() => bank.calls.at(-1)!.text.includes("125"));
  expect(bank.calls.at(-1)!.text).toBe(
    '{"id":"refused","account":"DE CANARY 2","pay":98765.10,"line":"sparrow to de canary 2","bank":12345678901234567890.125}',
  );
  expect((await masked.post(path, { body: "{}" })).status).toBe(409);
  expect((await masked.get(`/messages/${id}`)).text).not.toMatch(SENSITIVE);

  const long = await idOf("long");
  project.write(
    "body.json",
    (await project.cli("messages", "show", long, "--body")).stdout.replace(" too long for its field", ""),
  );
  expect(await project.json("messages", "resume", long, "--body", "body.json")).toMatchObject({ count: 1 });
  await until(() => bank.calls.some(({ body }) => body.line === "a sparrow to de canary 6"));

  const audit = (await masked.get("/audit")).text;
  expect(audit.match(/messages\.repair/g)!.length).toBeGreaterThanOrEqual(2);
  expect(audit).not.toMatch(CONTENT);
});

test("an error loses its values and answers, and keeps its places", () => {
  const cases = [
    [
      "check.min",
      "a.csv, line 2: qty is -4, which is below min: 1",
      "a.csv, line 2: qty is ••••, which is below min: 1",
    ],
    ["check.in", 'x is "a\\", but b", but must be in: "DE"', 'x is ••••, but must be in: "DE"'],
    [
      "check.ambiguous",
      'born is "03/04/1980", which could be 3 April or 4 March',
      "born is ••••, which can be read in two ways",
    ],
    [
      "check.check",
      'n is 7, which gives the error "bad 7" in check: ok(value)',
      "n is ••••, which fails check: ok(value)",
    ],
    [
      "http.422",
      "http://crm answered 422 Unprocessable Entity: no, line 3: 7",
      "http://crm answered 422 Unprocessable Entity ••••",
    ],
    ["sql.refused", "the table t refused it: Key (iban)=(DE1) exists", "the table t refused it ••••"],
    [
      "map.failed",
      "map m, field f (a.yaml:3): bad DE1 (b.yaml:4): x",
      "map m, field f (a.yaml:3): the reason is not shown, since it may quote the message",
    ],
    ["http.unreachable", "cannot reach http://crm: refused", "cannot reach http://crm: refused"],
  ];
  expect(cases.map(([code, error]) => withoutValues(code, error))).toEqual(cases.map(([, , told]) => told));
});

test("a value is found where it overlaps another, is cut off, or is short", () => {
  const values = new Values();
  for (const value of ["abcdef", "defghi", "42", "Zoë Ünal"]) values.add(value);
  expect(values.hide("İ abcdefghi, 42 of 1420, Zo\\u00eb \\u00dcnal, zo%C3%AB+%C3%9Cnal, abcde…")).toBe(
    "İ ••••, •••• of 1420, ••••, ••••, ••••",
  );
  expect(values.hide("42 abcdef", false)).toBe("42 ••••");
});
