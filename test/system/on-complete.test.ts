import { expect, test } from "vitest";
import { flow, ndjson, Project, stop, until, upTo } from "../support/cli.ts";
import { Service } from "../support/http.ts";

const FILES = "{ file: in/*.ndjson }";
const DONE = "    onComplete: { file: done.ndjson }";
const rows = (count: number) => ndjson(upTo(count).map((n) => ({ n })));

test("tells of each file once: a good one, an empty one, a broken one, and that one mended", async () => {
  const rest = `    steps: [{ filter: body.n !== 2 }, { set: { m: body.n.toFixed() } }]\n${DONE}`;
  const project = new Project(
    flow("{ file: in/*.ndjson, key: body.k ?? null }", "[{ file: a.ndjson }, { file: b.ndjson }]", rest),
    {
      "in/a.ndjson":
        rows(3) +
        ndjson([
          { k: 1, n: "bad" },
          { k: 1, n: 5 },
        ]),
      "in/b.ndjson": "",
      "in/c.ndjson": '{"n":',
    },
  );
  expect(await project.run("--param", "day=1")).toMatchObject({ exit: 2, received: 6, delivered: 4, filtered: 1 });
  await project.run();
  const reports = project.records("done.ndjson");
  const common = { run: expect.any(String), flow: "orders", params: { day: "1" } };
  expect(reports).toEqual([
    { ...common, file: "a.ndjson", received: 5, delivered: 4, filtered: 1, suspended: 2 },
    { ...common, file: "b.ndjson", received: 0, delivered: 0, filtered: 0, suspended: 0 },
    { ...common, file: "c.ndjson", received: 1, delivered: 0, filtered: 0, suspended: 1 },
  ]);
  expect(new Set(reports.map(({ run }) => run)).size).toBe(3);
  project.write("in/failed/c.ndjson", rows(1));
  await project.cli("messages", "resume", "--all");
  await project.run();
  expect(project.records("done.ndjson").slice(3)).toMatchObject([{ ...common, file: "c.ndjson", delivered: 2 }]);
});

test("tells whoever triggered a run that found no file, and takes a where and a map", async () => {
  const rest = `    onComplete:
      - { file: empty.csv, where: body.received === 0, map: { fields: { run: body.run } } }
      - { file: bad.ndjson, where: body.suspended > 0 }`;
  const project = new Project(flow(FILES, "{ file: out.ndjson }", rest));
  expect((await project.cli("check")).code).toBe(0);
  const { run } = await project.json("flows", "trigger", "orders");
  await project.run();
  project.write("in/a.ndjson", rows(1));
  expect(await project.run()).toMatchObject({ exit: 0, delivered: 1, filtered: 0 });
  expect([project.read("empty.csv").trim().split(/\s+/), project.read("bad.ndjson")]).toEqual([["run", run], ""]);
});

test("follows a file through split, invoke and aggregate, and comes after its own file is whole", async () => {
  const seen: [file: string, allCounted: boolean, items: number][] = [];
  const service = await Service.start(({ url, body }) => {
    if (url !== "/done")
      return body === 13 ? 400 : { status: 200, body: `${body}`, headers: { "content-type": "application/json" } };
    const names = project.list("out").filter((name) => name.startsWith(body.file[0]));
    const groups = names.flatMap((name) => project.records(`out/${name}`));
    seen.push([body.file, body.delivered === groups.length, groups.flat().length]);
    return 200;
  });
  const rest = `    steps:
      - split: body.items
      - invoke: { http: "POST ${service.url}/item" }
      - aggregate: { by: headers.file, size: 4, timeout: 2s }
    onComplete: { http: "POST ${service.url}/done" }`;
  const project: Project = new Project(flow(FILES, '{ file: "out/{{ headers.stem }}.ndjson", per: batch }', rest), {
    "in/a.ndjson": ndjson([{ items: upTo(14) }]),
    "in/b.ndjson": ndjson([{ items: upTo(3) }, { items: upTo(5) }]),
  });
  expect(await project.run()).toMatchObject({ exit: 2, suspended: 1, waiting: 0 });
  expect(seen.sort(([a], [b]) => a.localeCompare(b))).toEqual([
    ["a.ndjson", true, 13],
    ["b.ndjson", true, 8],
  ]);
  expect(await project.json("flows", "runs", "orders")).toMatchObject([
    { state: "suspended", received: 1, suspended: 1 },
    { state: "complete", received: 2, suspended: 0 },
  ]);
});

test("waits for a destination that is down, but not for the files behind", async () => {
  const service = await Service.start(({ body }) => (body > 2 ? 429 : 200));
  const to = `{ http: "POST ${service.url}/", concurrency: 1, ordered: true }`;
  const project = new Project(flow(FILES, to, `    steps: [{ split: body.items }]\n${DONE}`), {
    "in/a.ndjson": '{"items":[1,2]}',
    "in/b.ndjson": '{"items":[3]}',
  });
  await project.run("--wait", "200ms");
  expect(project.records("done.ndjson")).toMatchObject([{ file: "a.ndjson", delivered: 2 }]);
  service.reply = () => 200;
  await project.run();
  expect(project.records("done.ndjson")).toMatchObject([{ delivered: 2 }, { file: "b.ndjson", delivered: 1 }]);
});

test("comes once for each file, with true counts, across kills", async () => {
  const rest = `    steps: [{ split: "[body, body]" }]\n${DONE}`;
  const project = new Project(
    flow("{ file: in/*.ndjson, poll: 10ms }", '{ file: "out/{{ headers.stem }}.csv", per: batch }', rest),
  );
  const sizes: number[] = [];
  for (const round of upTo(4)) {
    for (const size of [6000, ...upTo(10)]) project.write(`in/${sizes.push(size)}.ndjson`, rows(size));
    const hub = await project.serve();
    await until(
      () => (round % 2 ? project.list("out").length : project.records("done.ndjson").length) > sizes.length - 11,
    );
    await stop(hub, "SIGKILL");
  }
  expect(await project.run()).toMatchObject({ exit: 0 });
  expect(project.records("done.ndjson").map(({ file, received, delivered }) => [file, received, delivered])).toEqual(
    sizes.map((size, at) => [`${at + 1}.ndjson`, size, 2 * size]),
  );
});
