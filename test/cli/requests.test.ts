import { expect, test } from "vitest";
import { Project, stop, until } from "../support/cli.ts";
import { post, Service, type Reply } from "../support/http.ts";

const ANSWER = { status: 200, body: '{"price":9007199254740993}', headers: { "content-type": "application/json" } };

async function serving(more: string, reply: (n: number) => Reply = () => ANSWER) {
  const service = await Service.start(({ body }) => reply(body.n));
  const project = new Project(`flows:
  quote:
    from: { http: POST /quote, key: body.n }
    steps:
      - filter: body.n !== 0
      - invoke: { http: "POST ${service.url}/", into: quote }
${more}`);
  const hub = await project.serve();
  return { service, project, hub, ask: (n: number) => post(`${hub.url}/quote`, { n }) };
}

test("each request is tracked to its end, and one that failed is never carried out", async () => {
  const { service, project, hub, ask } = await serving(
    "    reply: { timeout: 4s }\n    to: { file: out.ndjson }",
    (n) => [ANSWER, ANSWER, 500, "hang" as const][n],
  );
  const answers = await Promise.all([0, 1, 2, 3].map(ask));
  expect(answers.map(({ status }) => status)).toEqual([404, 200, 502, 504]);
  expect(JSON.stringify(answers)).not.toContain(String(service.port));
  await project.untilMessages(2, "--state", "terminated");
  await stop(hub, "SIGKILL");
  expect(await project.run()).toMatchObject({ exit: 0, waiting: 0 });
  expect(project.read("out.ndjson")).toBe('{"n":1,"quote":{"price":9007199254740993}}\n');
  expect(service.calls).toHaveLength(3);
  const all = (await project.messages()).sort((a, b) => a.key - b.key);
  expect(all.map(({ state, code }) => `${state} ${code}`)).toEqual([
    "filtered null",
    "delivered null",
    "terminated http.500",
    "terminated reply.timeout",
  ]);
  const { journey, body } = await project.json("messages", "show", all[1].id);
  expect([body, journey.map(({ event }: any) => event)]).toEqual([{ n: 1 }, ["received", "answered", "delivered"]]);

  service.reply = () => ANSWER;
  await project.json("messages", "resubmit", all[2].id);
  await project.run();
  expect(project.records("out.ndjson").map(({ n }) => n)).toEqual([1, 2]);
});

test("a request that is under way at a kill is recorded as cut off", async () => {
  const { service, project, hub, ask } = await serving("    reply: true", (n) => (n === 1 ? "hang" : ANSWER));
  ask(1).catch(() => {});
  await until(() => service.calls.length === 1);
  await ask(2);
  await project.untilMessages(1, "--state", "delivered");
  await stop(hub, "SIGKILL");
  await project.run();
  expect(await project.messages("--key", "1")).toMatchObject([{ state: "terminated", code: "reply.cut_off" }]);
  expect(service.calls).toHaveLength(2);
});

test("a request is split, each item calls, and they are answered together and handed on", async () => {
  const service = await Service.start(({ body }) =>
    body.n === 9 ? 500 : { ...ANSWER, body: JSON.stringify(body.n * 10) },
  );
  const steps = `[{ split: body.lines }, { filter: body.n !== 0 }, { invoke: { http: "POST ${service.url}/", into: price } }`;
  const project = new Project(`flows:
  lines:
    from: { http: POST /lines }
    steps: ${steps}]
    reply: true
    to: { file: "{{ parent.id }}.ndjson" }
  total:
    from: { http: POST /total }
    steps: ${steps}, { aggregate: { timeout: 1h } }, { map: { fields: { total: "body.reduce((sum, line) => sum + line.price, 0)" } } }]
    reply: true`);
  const hub = await project.serve();
  const ask = (path: string, numbers: number[]) =>
    post(`${hub.url}/${path}`, { id: "A", lines: numbers.map((n) => ({ n })) });
  const lines = [
    { n: 2, price: 20 },
    { n: 1, price: 10 },
  ];
  const answer = await ask("lines", [2, 0, 1]);
  expect(answer.body).toEqual(lines);
  expect(new Set(service.calls.map(({ headers }) => headers["idempotency-key"])).size).toBe(2);
  expect((await ask("lines", [])).body).toEqual([]);
  expect((await ask("lines", [3, 9])).status).toBe(502);
  expect((await ask("total", [1, 2, 3])).body).toEqual({ total: 60 });
  await stop(hub);
  expect(project.records("A.ndjson")).toEqual(lines);
  const shown = await project.json("messages", "show", answer.headers.get("crossdock-message-id")!);
  expect(shown).toMatchObject({ state: "split", children: [{ state: "delivered" }, { state: "delivered" }] });

  project.edit("{ split: body.lines }", "{ dedupe: { by: body.id } }");
  expect((await project.cli("check")).stderr).toContain("its step dedupe needs others");
});
