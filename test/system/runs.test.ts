import { describe, expect, test } from "vitest";
import { flow, ndjson, Project, stop, until, upTo } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";

const NEVER = '{ schedule: "0 0 29 2 *" }';
const rows = (count: number) => ndjson(upTo(count).map((n) => ({ n })));

describe("params", () => {
  test("reach the headers of a file's messages, and a schedule's body", async () => {
    const project = new Project(
      `flows:
  files:
    from: { file: in/*.ndjson }
    steps: [{ set: { day: 'headers.params.day ?? "none"' } }]
    to: { file: files.ndjson }
  tick: { from: ${NEVER}, to: { file: ticks.ndjson } }`,
      { "in/a.ndjson": rows(1) },
    );
    expect((await project.cli("check")).code).toBe(0);
    await project.run("--param", "day=007", "--param", "note=a=b ä");
    project.write("in/b.ndjson", rows(1));
    await project.run("files");
    expect(project.records("files.ndjson").map(({ day }) => day)).toEqual(["007", "none"]);
    expect(project.records("ticks.ndjson")).toMatchObject([{ params: { day: "007", note: "a=b ä" } }]);
  });

  test.each([[["day"]], [["=1"]], [["a=1", "--param", "a=2"]]])("--param %j is refused", async (args) => {
    const { code, stderr } = await new Project(flow(NEVER, "{ file: out.ndjson }")).cli("run", "--param", ...args);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/day=2027|given twice/)]);
  });
});

describe("flows trigger", () => {
  test("is kept for the next run, or carried out at once by a hub that serves", async () => {
    const project = new Project(flow(NEVER, "{ file: out.ndjson }"));
    const first = (await project.cli("flows", "trigger", "orders", "--param", "n=1")).stdout.trim();
    expect(await project.json("flows", "runs", "orders")).toMatchObject([{ run: first, state: "pending" }]);
    await project.serve();
    const { run: second } = await project.json("flows", "trigger", "orders", "--param", "n=2");
    await until(() => project.records("out.ndjson").length === 2);
    expect(project.records("out.ndjson").map(({ params }) => params.n)).toEqual(["1", "2"]);
    await project.untilMessages(2, "--state", "delivered");
    const done = { state: "complete", by: "trigger", received: 1, delivered: 1 };
    expect(await project.json("flows", "runs", "orders")).toMatchObject([
      { run: first, params: { n: "1" }, ...done },
      { run: second, params: { n: "2" }, ...done },
    ]);
    expect(await project.json("flows", "list")).toMatchObject([
      { flow: "orders", state: "active", source: "schedule", pending: 0, lastRun: { run: second } },
    ]);
    expect((await project.cli("flows", "list")).stdout).toMatch(
      /orders +active +schedule +0 +0 .* complete .*-02-2[89]T/,
    );
  });

  test("stands for the reading of a run that asks for the same", async () => {
    const project = new Project(flow(NEVER, "{ file: out.ndjson }"));
    await project.cli("flows", "trigger", "orders");
    expect(await project.run()).toMatchObject({ exit: 0, received: 1 });
  });

  test("is refused for a flow that is not read, and is not stranded by an edit", async () => {
    const project = new Project(flow(NEVER, "{ file: out.ndjson }"));
    await project.run();
    expect(await project.json("flows", "trigger", "order")).toMatchObject({ code: "flow.unknown" });
    await project.cli("flows", "trigger", "orders");
    project.edit(NEVER, "{ http: POST /orders }");
    expect(await project.json("flows", "trigger", "orders")).toMatchObject({ code: "flow.no_runs" });
    expect(await project.json("run")).toMatchObject({ code: "release.strands" });
    expect((await project.json("flows", "cancel", "orders")).dropped).toHaveLength(1);
    expect(await project.run()).toMatchObject({ exit: 0 });
  });

  test("waits while the source is down, and gives way if it is refused", async () => {
    const service = await Service.start(() => 503);
    const project = new Project(flow(`{ http: "${service.url}/all", schedule: "0 0 29 2 *" }`, "{ file: out.ndjson }"));
    const page = { status: 200, body: "[{}, {}]", headers: { "content-type": "application/json" } };
    for (const n of [1, 2]) await project.cli("flows", "trigger", "orders", "--param", `n=${n}`);
    expect(await project.run("--param", "n=2")).toMatchObject({ exit: 2, received: 0 });
    expect(await project.json("flows", "list")).toMatchObject([{ pending: 2, trouble: [{ to: null }] }]);
    const answers = [404, page, page];
    service.reply = () => answers.shift()!;
    await project.serve();
    const [{ id }] = await project.untilMessages(1, "--state", "suspended");
    await project.cli("messages", "resume", id);
    await project.untilMessages(4, "--state", "delivered");
    expect(await project.json("flows", "runs", "orders")).toMatchObject([
      { params: { n: "1" }, state: "failed" },
      { params: { n: "2" }, state: "complete", delivered: 2 },
      { params: { n: "1" }, state: "complete", delivered: 2 },
    ]);
    expect(await project.json("flows", "list")).toMatchObject([{ pending: 0, trouble: [] }]);
  });
});

describe("to: trigger", () => {
  const starting = (from: string, params = "{ n: body.n }") => `flows:
  start: { from: ${from}, to: { trigger: job, params: ${params} } }
  job:
    from: ${NEVER}
    steps: [{ filter: headers.params.n !== undefined }, { map: { fields: { n: body.params.n } } }]
    to: { file: out.ndjson }
    onComplete: { file: done.ndjson }
`;

  test("starts one run for each message, in order, across kills", async () => {
    const project = new Project(starting("{ file: in/*.ndjson }"), { "in/a.ndjson": rows(150) });
    for (const count of [1, 40, 80]) {
      const hub = await project.serve();
      await until(() => project.records("out.ndjson").length >= count);
      await stop(hub, "SIGKILL");
    }
    expect(await project.run()).toMatchObject({ exit: 0 });
    expect(project.records("out.ndjson").map(({ n }) => n)).toEqual(upTo(150));
    expect(project.records("done.ndjson").flatMap(({ params }) => params.n ?? [])).toEqual(upTo(150));
  });

  test("lets a request start a run, with every digit", async () => {
    const project = new Project(starting("{ http: POST /start }"));
    const hub = await project.serve();
    await post(`${hub.url}/start`, '{"n":12345678901234567890.10}');
    await until(() => project.read("done.ndjson"));
    expect(project.read("done.ndjson")).toContain('"params":{"n":12345678901234567890.10}');
    expect(project.read("out.ndjson")).toBe('{"n":12345678901234567890.10}\n');
  });

  test("is carried out by the same run, unless that leaves the flow out", async () => {
    const project = new Project(starting("{ file: in/*.ndjson }"), { "in/a.ndjson": rows(2) });
    expect((await project.cli("run", "start")).stderr).toContain("flow job: has been triggered");
    project.write("in/b.ndjson", '{"n":3}');
    expect(await project.run()).toMatchObject({ exit: 0 });
    expect(project.records("out.ndjson")).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }]);
  });

  test.each([
    ["to: { trigger: order }", 'unknown flow "order"'],
    ["to: { trigger: orders }", "has no runs to trigger"],
    ["to: { file: a.csv }\n    onComplete: { file: b.csv }", "no batches"],
  ])("check refuses %j on a route", async (keys, words) => {
    const yaml = `flows:\n  orders:\n    from: { http: POST /orders }\n    ${keys}\n`;
    expect((await new Project(yaml).cli("check")).stderr).toContain(words);
  });

  test.each([
    ["to: { file: out.ndjson }\n    onComplete: { trigger: loop }"],
    ['steps: [{ split: "[1, 2]" }]\n    to: { trigger: loop }'],
  ])("a cycle is suspended: %j", async (keys) => {
    const project = new Project(`limits: { hops: 6 }\nflows:\n  loop:\n    from: ${NEVER}\n    ${keys}\n`);
    const { exit, received } = await project.run();
    expect(exit).toBe(2);
    expect(received).toBeLessThan(50);
    expect((await project.messages("--state", "suspended"))[0]).toMatchObject({ code: "flow.cycle" });
  });
});

describe("flows pause", () => {
  test("stops reading, delivering and answering, across a restart, and loses nothing", async () => {
    const project = new Project(`flows:
  files: { from: { file: in/*.ndjson, poll: 20ms }, to: { file: files.ndjson } }
  posts: { from: { http: POST /posts }, to: { file: posts.ndjson } }
  echo: { from: { http: POST /echo }, reply: true }
  caller: { from: { http: POST /caller }, steps: [{ invoke: { flow: echo } }], to: { file: caller.ndjson } }`);
    const all = (action: string) =>
      Promise.all(["files", "posts", "echo"].map((name) => project.json("flows", action, name)));
    let hub = await project.serve();
    expect(await all("pause")).toMatchObject(Array(3).fill({ state: "paused", changed: true }));
    project.write("in/a.ndjson", rows(1));
    for (const n of [1, 2]) {
      expect((await post(`${hub.url}/posts`, { n })).status).toBe(202);
      expect((await post(`${hub.url}/caller`, { n })).status).toBe(202);
      expect(await post(`${hub.url}/echo`, { n })).toMatchObject({ status: 503, body: { code: "hub.paused" } });
      if (n === 2) break;
      await stop(hub, "SIGKILL");
      hub = await project.serve();
    }
    expect(await project.json("flows", "list")).toMatchObject([
      { state: "paused", waiting: 0 },
      { state: "paused", waiting: 2 },
      { state: "paused" },
      { state: "active", waiting: 2, suspended: 0 },
    ]);
    expect([project.list("in"), project.read("posts.ndjson")]).toEqual([["a.ndjson"], ""]);
    await all("resume");
    await until(
      () => ["files", "posts", "caller"].map((name) => project.records(`${name}.ndjson`).length).join() === "1,2,2",
    );
    expect((await post(`${hub.url}/echo`, {})).status).toBe(200);
  });
});

describe("flows cancel", () => {
  test.each(["serving", "stopped"])("gives up a batch whole, and the triggers behind it, while %s", async (state) => {
    const service = await Service.start(({ body }) =>
      body.n <= 2 ? { status: 200, body: "{}" } : body.n === 3 ? 400 : 429,
    );
    const rest = `    steps: [{ invoke: { http: "POST ${service.url}/", into: answer, concurrency: 1 } }]
    onComplete: { file: done.ndjson }`;
    const from = '{ file: in/*.ndjson, schedule: "0 0 29 2 *" }';
    const project = new Project(flow(from, '{ file: "out/{{ headers.stem }}.json", per: batch }', rest));
    project.write("in/a.ndjson", rows(5));
    await project.cli("flows", "trigger", "orders");
    const hub = await project.serve();
    await project.untilMessages(2, "--state", "delivered");
    await project.cli("flows", "pause", "orders");
    if (state === "stopped") await stop(hub);
    const { run } = await project.json("flows", "trigger", "orders");
    for (const more of [["--dry-run"], []])
      expect(await project.json("flows", "cancel", "orders", ...more)).toMatchObject({ dropped: [run], terminated: 3 });
    await project.cli("flows", "resume", "orders");
    await stop(hub);
    project.write("in/b.ndjson", rows(2));
    expect(await project.run()).toMatchObject({ exit: 0, delivered: 2 });
    expect(project.list("out")).toEqual(["b.json"]);
    expect(project.records("done.ndjson")).toMatchObject([{ file: "b.ndjson" }]);
    expect((await project.json("flows", "runs", "orders")).map(({ state }: any) => state)).toEqual([
      "cancelled",
      "cancelled",
      "complete",
    ]);
  });

  test("cuts off the reading under way, and nothing of it is accepted", async () => {
    let answer = () => {};
    const page = { status: 200, body: "[{}]", headers: { "content-type": "application/json" } };
    const service = await Service.start(() => new Promise((resolve) => (answer = () => resolve(page))));
    const project = new Project(flow(`{ http: "${service.url}/all", schedule: every 1h }`, "{ file: out.ndjson }"));
    const hub = await project.serve();
    await until(() => service.calls.length === 1);
    const cancelled = project.cli("flows", "cancel", "orders");
    await until(() => hub.output.stderr.includes("is cancelled"));
    answer();
    expect((await cancelled).code).toBe(0);
    expect(await project.json("flows", "runs", "orders")).toMatchObject([{ state: "cancelled", received: 0 }]);
    expect([service.calls.length, await project.messages()]).toEqual([1, []]);
  });
});
