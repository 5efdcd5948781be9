import { Writable } from "node:stream";
import { expect, test } from "vitest";
import { LogStream } from "../../src/cli/log-stream.ts";
import { json } from "../support/api.ts";
import { flow, ndjson, Project, stop, until, upTo } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";

const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";

function linesOf(stderr: string): any[] {
  const lines = stderr.split("\n").slice(0, -1);
  return lines.map((line) => JSON.parse(line));
}

test("each flow logs at its own level, which an operator can change for a while", async () => {
  const service = await Service.start(({ body }) =>
    body?.n === 2 ? { status: 422, body: JSON.stringify(body) } : json({}),
  );
  const project = new Project(`
systems: { crm: "${service.url}" }
flows:
  orders:
    from: { http: POST /orders, key: body.name }
    steps:
      - filter: body.n !== 3
      - invoke: { name: price, system: crm, http: GET /price, into: price }
    to: { name: books, system: crm, http: POST /books }
  loud: { from: { http: POST /loud }, reply: true, log: debug }
  quiet: { from: { http: POST /quiet }, to: { system: crm, http: POST /quiet }, log: error }
`);
  const hub = await project.serve();
  const lines = (flow: string) => linesOf(hub.output.stderr).filter((line) => line.flow === flow);
  await post(`${hub.url}/orders`, { n: 0, name: "before" });
  await post(`${hub.url}/quiet`, { n: 2 });
  await post(`${hub.url}/loud`, {});
  await until(() => service.calls.length === 3 && lines("loud").length > 0);
  expect(lines("loud")).toMatchObject([{ level: "debug", message: "reply", outcome: "answered" }]);
  expect(lines("orders")).toEqual([]);

  expect(await project.json("flows", "log", "orders", "trace", "--for", "1h")).toMatchObject({ level: "trace" });
  const orders = upTo(3).map((n) => ({ n, name: `private-${n}` }));
  const { body } = await post(`${hub.url}/orders`, orders, { traceparent: `00-${TRACE}-00f067aa0ba902b7-01` });
  const story = (n: number) =>
    lines("orders")
      .filter(({ level, id }) => level === "trace" && id === body.id.replace(/0$/, n - 1))
      .map(({ message, to, code, traceId }) => [message, to, code, traceId === TRACE].filter(Boolean).join(" "));
  await until(() => story(1).length === 3 && story(2).length === 3);
  expect(upTo(3).map(story)).toEqual([
    ["accepted true", "passed price true", "delivered books true"],
    ["accepted true", "passed price true", "suspended books http.422 true"],
    ["accepted true", "filtered true"],
  ]);
  const ms = expect.any(Number);
  for (const line of [
    { message: "input", id: body.id, count: 3, traceId: TRACE },
    { message: "batch", count: 3, passed: 2, filtered: 1, ms },
    { message: "call", to: "price", id: body.id, outcome: "answered", traceId: TRACE, ms },
    { message: "send", to: "books", count: 1, taken: 0, outcome: "refused", code: "http.422", ms },
  ])
    expect(lines("orders")).toContainEqual(expect.objectContaining({ level: "debug", ...line }));
  expect(hub.output.stderr).not.toContain("private-");

  await project.json("flows", "log", "orders", "trace", "--for", "1ms");
  const told = lines("orders").length;
  await post(`${hub.url}/orders`, { n: 4, name: "after" });
  await stop(hub);
  expect([lines("orders").length, lines("quiet"), service.taken.at(-1).n]).toEqual([told, [], 4]);
  expect(await project.json("flows", "log", "nope", "debug")).toMatchObject({ code: "flow.unknown" });
});

test("with --json every line is JSON and free of secrets, whoever prints it and on whichever thread", async () => {
  const to =
    '{ file: out.ndjson }\n    steps: [{ code: talk.ts }]\nsystems: { db: "postgres://app:${PASSWORD}@127.0.0.1/db" }';
  const project = new Project(flow("{ file: in/* }", to), {
    "in/big.ndjson": ndjson(upTo(5000).map((n) => ({ n, pad: "x".repeat(600) }))),
    "talk.ts": `import { isMainThread } from "node:worker_threads";
      function talk(who: string) {
        const text = who + " " + process.env.PASSWORD;
        console.log("log %s\\nand more", text);
        console.error({ error: text });
        process.stderr.write("raw " + text);
        process.emitWarning("warning " + text);
        void Promise.reject(new Error("stray " + text));
      }
      if (isMainThread) talk("main");
      export default ({ body }: any) => (body.n === 1 && talk(isMainThread ? "" : "thread"), { n: body.n });`,
  });
  project.env.PASSWORD = "canary-4821";
  const { stdout, stderr } = await project.cli("run", "--json", "--log-level", "trace");
  const lines = linesOf(stderr);
  expect([JSON.parse(stdout).delivered, stderr.includes("canary")]).toEqual([5000, false]);
  for (const kind of ["log", "error:", "raw", "warning", "stray"]) {
    for (const who of ["main", "thread"])
      expect(
        lines.filter(({ source, message }) => source && message.match(`${kind} '?${who} \\[secret]`)),
      ).toHaveLength(1);
  }
  expect(new Set(lines.filter(({ message }) => message === "delivered").map(({ id }) => id)).size).toBe(5000);
  expect(linesOf((await project.cli("serve", "--json", "--log-level", "loud")).stderr)[0].code).toBe("command.usage");
});

test("a log that nobody reads, or that is closed, neither stalls the hub nor keeps it from stopping", async () => {
  const project = new Project(flow("{ http: POST /in }", "{ file: out.ndjson }"));
  const hubs = [await project.serve("--log-level", "trace")];
  const records = upTo(3000).map((n) => ({ n }));
  hubs[0].child.stderr!.pause();
  await post(`${hubs[0].url}/in`, records);
  await until(() => project.records("out.ndjson").length === 3000);
  hubs[0].child.kill("SIGTERM");
  await until(() => hubs[0].child.exitCode === 0);
  hubs[0].child.stderr!.resume();

  hubs.push(await project.serve("--log-level", "trace"));
  hubs[1].child.stderr!.destroy();
  await post(`${hubs[1].url}/in`, records);
  expect([(await stop(hubs[1])).code, project.records("out.ndjson").length]).toEqual([0, 6000]);
});

test("lines that find no room are dropped and counted, warnings last", async () => {
  const stalled: (() => void)[] = [];
  let text = "";
  const reader = new Writable({ write: (bytes, _, done) => void ((text += bytes), stalled.push(done)) });
  const log = new LogStream(reader, reader.write.bind(reader), (dropped) => `${dropped} dropped\n`);
  for (let line = 0; line < 100_000; line++) log.write(`${"x".repeat(999)}\n`, false);
  log.write("warning\n", true);
  await until(() => (stalled.splice(0).forEach((done) => done()), text.endsWith("dropped\n")));
  const lines = text.trimEnd().split("\n");
  expect(text.length).toBeLessThan(8 * 2 ** 20);
  expect(lines.slice(-2)).toEqual(["warning", `${100_000 - (lines.length - 2)} dropped`]);
});
