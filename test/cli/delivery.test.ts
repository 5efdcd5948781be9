import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { flow, ndjson, Project, stop, until, upTo } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";
import { ORDER } from "../support/orders.ts";

const QUICK = "retry: { attempts: 3, delay: 5ms, maxDelay: 50ms }";

describe("routes", () => {
  const ROUTES = `
      - { file: big.ndjson, where: body.n > 10, map: { fields: { size: body.n } } }
      - { file: even.ndjson, where: body.n % 2 === 0 }`;
  const files = { "in/1.ndjson": ndjson([0, 2, 3, 11, 12].map((n) => ({ n }))) };
  const steps = "    steps: [{ filter: body.n > 0 }]";

  test("each destination gets what it matches, through its own map, and otherwise gets the rest", async () => {
    const project = new Project(
      flow("{ file: in/* }", `${ROUTES}\n      - { file: rest.ndjson, otherwise: true }`, steps),
      files,
    );
    expect(await project.run()).toEqual({ exit: 0, received: 5, delivered: 5, filtered: 1, suspended: 0, waiting: 0 });
    expect(project.records("big.ndjson")).toEqual([{ size: 11 }, { size: 12 }]);
    expect(project.records("even.ndjson")).toEqual([{ n: 2 }, { n: 12 }]);
    expect(project.records("rest.ndjson")).toEqual([{ n: 3 }]);
  });

  test("a message that matches none is suspended, until a route is added", async () => {
    const project = new Project(flow("{ file: in/* }", ROUTES, steps), files);
    expect(await project.run()).toMatchObject({ exit: 2, suspended: 1 });
    expect((await project.messages("--state", "suspended"))[0].error).toMatch(/no route/);
    project.edit("    steps", "      - { file: rest.ndjson, otherwise: true }\n    steps");
    await project.cli("messages", "resume", "--all");
    expect(await project.run()).toMatchObject({ exit: 0, delivered: 1 });
    expect(project.records("rest.ndjson")).toEqual([{ n: 3 }]);
  });
});

test("a dead or hanging destination holds up no other, and the dead one catches up by itself", async () => {
  const [dead, hanging] = [await Service.start(), await Service.start(() => "hang")];
  dead.down();
  const to = `[{ name: dead, http: POST ${dead.url}/, ${QUICK} }, { http: POST ${hanging.url}/ }, { file: out.ndjson }]`;
  const project = new Project(flow("{ http: POST /in }", to));
  const hub = await project.serve();
  for (const n of upTo(40)) await post(`${hub.url}/in`, { n });
  await until(() => project.records("out.ndjson").length === 40);
  expect(await project.untilMessages(40, "--to", "dead", "--code", "http.unreachable")).toMatchObject(
    Array(40).fill({ state: "waiting" }),
  );
  await dead.up();
  await until(() => dead.taken.length >= 40 && hub.output.stderr.includes("is up again"));
  expect(dead.taken.map(({ n }) => n).sort((a, b) => a - b)).toEqual(upTo(40));
  expect(hub.output.stderr.match(/is down/g)).toHaveLength(1);
});

test.each([500, 403])(
  "a message that always gets %i is tried a bounded number of times, and others arrive",
  async (status) => {
    const service = await Service.start(({ body }) =>
      body.id === "B" ? { status, body: "NullPointerException" } : 200,
    );
    const project = new Project(flow("{ file: in/* }", `{ http: POST ${service.url}/, ${QUICK} }`), {
      "in/1.csv": "id\nA\nB\nC\n",
    });
    expect(await project.run("--wait", "2s")).toMatchObject({ delivered: 2, suspended: 1, waiting: 0 });
    expect(service.calls.filter(({ body }) => body.id === "B")).toHaveLength(3);
    expect((await project.messages("--state", "suspended"))[0].error).toContain("NullPointerException");
  },
);

test("a run of poison messages does not pass for an outage", async () => {
  const service = await Service.start(({ body }) => (body.n <= 40 ? 500 : 200));
  const project = new Project(flow("{ file: in/* }", `{ http: POST ${service.url}/, ${QUICK} }`), {
    "in/1.ndjson": ndjson(upTo(60).map((n) => ({ n }))),
  });
  expect(await project.run("--wait", "3s")).toMatchObject({ delivered: 20, suspended: 40, waiting: 0 });
});

describe("order", () => {
  test("holds for each key, among overlapping sends that fail at times", async () => {
    const service = await Service.start(async () => {
      const turn = service.calls.length;
      await sleep(turn % 5);
      return turn % 7 === 0 ? 500 : 200;
    });
    const records = upTo(300).map((n) => ({ n, key: n % 11 }));
    const project = new Project(
      flow("{ file: in/*, key: body.key }", `{ http: POST ${service.url}/, retry: { delay: 5ms } }`),
      { "in/1.ndjson": ndjson(records) },
    );
    expect(await project.run()).toMatchObject({ exit: 0, delivered: 300 });
    const byKey = (list: typeof records) => list.toSorted((a, b) => a.key - b.key);
    expect(byKey(service.taken)).toEqual(byKey(records));
  });

  test("a failed check holds back its key in the whole flow, later files included", async () => {
    const project = new Project(flow("{ file: in/*, object: Order }", "{ file: out.csv }", ORDER), {
      "in/1.csv": "id,qty\nA,1\nA,0\nB,1\nA,3\n",
      "fixed.json": '{"id":"A","qty":2}',
    });
    await project.run();
    project.write("in/2.csv", "id,qty\nA,4\nB,2\n");
    expect(await project.run()).toMatchObject({ exit: 2, suspended: 1, waiting: 2 });
    const [, failed, held] = await project.messages("--key", "A");
    expect(held.error).toContain(failed.id);
    await project.cli("messages", "resume", failed.id, "--body", "fixed.json");
    expect(await project.run()).toMatchObject({ exit: 0, delivered: 3 });
    expect(project.read("out.csv")).toBe("id,qty\nA,1\nB,1\nB,2\nA,2\nA,3\nA,4\n");
  });

  test.each([
    ["its key", "", ["B1"]],
    ["everything, if it is ordered,", ", ordered: true", []],
  ])("a refusal holds back %s at that destination only", async (_, options, passing) => {
    const service = await Service.start(({ body }) => (body.n === "A1" ? 400 : 200));
    const project = new Project(
      flow("{ file: in/*, key: body.id }", `[{ http: POST ${service.url}/${options} }, { file: out.ndjson }]`),
      { "in/1.csv": "id,n\nA,A1\nB,B1\nA,A2\n" },
    );
    expect(await project.run()).toMatchObject({ suspended: 1, waiting: 2 - passing.length });
    expect(project.records("out.ndjson")).toHaveLength(3);
    expect(service.taken.map(({ n }) => n)).toEqual(passing);
    const [blocker, , blocked] = await project.messages();
    expect(blocked.error).toContain(blocker.id);
    await project.cli("messages", "terminate", blocker.id);
    expect(await project.run()).toMatchObject({ exit: 0 });
    expect(service.taken.map(({ n }) => n)).toEqual(["B1", "A2"]);
  });

  test("nothing new overtakes a backlog after a kill", async () => {
    const service = await Service.start();
    service.down();
    const project = new Project(flow("{ http: POST /in }", `{ http: POST ${service.url}/ }`, "    ordered: true"));
    const first = await project.serve();
    for (const n of upTo(12)) await post(`${first.url}/in`, String(n));
    await stop(first, "SIGKILL");
    const second = await project.serve();
    await service.up();
    await post(`${second.url}/in`, "13");
    await until(() => service.taken.length >= 13);
    expect(service.taken).toEqual(upTo(13));
  });
});
