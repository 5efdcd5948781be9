import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { ndjson, Project, stop, until, upTo } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";

const subscriber = (name: string, more = "", to = `{ file: out/${name}.ndjson }`) =>
  `  ${name}:\n    from: { topic: orders${more && `, ${more}`} }\n    to: ${to}\n`;
const publisher = (more = "", from = "{ file: in/*.ndjson, key: body.id }") =>
  `flows:\n  pub:\n    from: ${from}\n    to: { topic: orders${more && `, ${more}`} }\n`;
const ids = (project: Project, name: string) => project.records(`out/${name}.ndjson`).map(({ id }) => id);
const orders = (numbers: number[]) => ndjson(numbers.map((id) => ({ id })));

test("each subscriber gets its own copy of what it matches, exact, with the key and headers", async () => {
  const project = new Project(
    `objects: { Order: { key: id, fields: { id: string, price: decimal, tags: "string[]" } } }
${publisher("", "{ file: in/*.ndjson, object: Order }")}${subscriber("dear", "object: Order, where: body.price.gt(10)")}
  sorted:
    from: { topic: orders }
    steps: [{ set: { tags: body.tags.sort(), from: "headers.file + key" } }]
    to: { file: out/sorted.ndjson }
${subscriber("plain")}`,
    {
      "in/a.ndjson":
        '{"id":"007","price":19.90,"tags":["b","\\u0000a"],"n":9007199254740993}\n{"id":"8","price":1.0,"tags":[]}\n',
    },
  );
  expect((await project.cli("check")).code).toBe(0);
  expect(await project.run()).toEqual({ exit: 0, received: 2, delivered: 7, filtered: 0, suspended: 0, waiting: 0 });
  const first = '{"id":"007","price":19.90,"tags":["b","\\u0000a"],"n":9007199254740993}\n';
  expect(project.read("out/dear.ndjson")).toBe(first);
  expect(project.read("out/plain.ndjson")).toBe(`${first}{"id":"8","price":1.0,"tags":[]}\n`);
  expect(project.records("out/sorted.ndjson")[0]).toMatchObject({ tags: ["\0a", "b"], from: "a.ndjson007" });

  const [published] = await project.messages("--flow", "pub", "--key", "007");
  const { children } = await project.json("messages", "show", published.id);
  expect(children.map(({ flow, state }: any) => `${flow} ${state}`).sort()).toEqual([
    "dear delivered",
    "plain delivered",
    "sorted delivered",
  ]);
  expect((await project.json("messages", "show", children[0].id)).parent).toBe(published.id);
});

test("a message that no subscription matches is suspended, and goes to a subscriber that is added", async () => {
  const project = new Project(publisher() + subscriber("low", "where: body.id < 3"), {
    "in/a.ndjson": orders([1, 5, 2]),
  });
  expect(await project.run()).toMatchObject({ exit: 2, suspended: 1 });
  expect(await project.messages("--state", "suspended")).toMatchObject([{ flow: "pub", key: "5", code: "route.none" }]);
  project.write("crossdock.yaml", project.read("crossdock.yaml") + subscriber("high", "where: body.id >= 3"));
  await project.json("messages", "resume", "--all");
  expect(await project.run()).toMatchObject({ exit: 0 });
  expect([ids(project, "low"), ids(project, "high")]).toEqual([[1, 2], [5]]);
});

test("start: earliest gets what was kept, and a subscriber that is put back goes on where it was", async () => {
  const base = publisher("unmatched: filter");
  const project = new Project(base + subscriber("old", "where: body.id !== 2"), { "in/a.ndjson": orders([1, 2, 3]) });
  expect(await project.run()).toMatchObject({ exit: 0, filtered: 1 });
  const others = subscriber("early", "start: earliest, where: body.id > 1") + subscriber("late");
  project.write("crossdock.yaml", base + others);
  project.write("in/b.ndjson", orders([4]));
  const { stderr } = await project.cli("run");
  expect(stderr).toMatch(/old.*no longer subscribes to orders/);
  expect(stderr).toMatch(/late.*from now on/);
  project.write("crossdock.yaml", base + others + subscriber("old"));
  project.write("in/c.ndjson", orders([5]));
  await project.run();
  expect(["old", "early", "late"].map((name) => ids(project, name))).toEqual([
    [1, 3, 4, 5],
    [2, 3, 4, 5],
    [4, 5],
  ]);
});

test("a dead subscriber holds up no other, and cannot be removed with its backlog", async () => {
  const service = await Service.start();
  service.down();
  const dead = subscriber("dead", "", `{ http: "POST ${service.url}/" }`);
  const project = new Project(publisher("", "{ http: POST /in, key: '\"k\"' }") + subscriber("live") + dead);
  const hub = await project.serve();
  for (const id of upTo(20)) await post(`${hub.url}/in`, { id });
  await until(() => ids(project, "live").length === 20);
  await stop(hub, "SIGKILL");
  project.edit(dead, "");
  expect((await project.cli("run")).stderr).toContain("no longer has the flow dead, which has 20 unfinished messages");
  project.write("crossdock.yaml", project.read("crossdock.yaml") + dead);
  await service.up();
  expect(await project.run()).toMatchObject({ exit: 0 });
  expect(service.taken.map(({ id }) => id)).toEqual(upTo(20));
  expect(ids(project, "live")).toEqual(upTo(20));
});

test("a where that fails, or a body that is not the object, suspends only that subscriber's copy", async () => {
  const project = new Project(
    `objects: { Thing: { fields: { id: integer, size: integer } } }\n${publisher()}${subscriber("all")}` +
      subscriber("broken", "where: body.a.b") +
      subscriber("typed", "object: Thing, where: body.id !== 1"),
    { "in/a.ndjson": orders([1, 2]) },
  );
  await project.run();
  expect(ids(project, "all")).toEqual([1, 2]);
  const suspended = await project.messages("--state", "suspended");
  expect(suspended.map(({ flow, key, code }) => `${flow} ${key} ${code}`).sort()).toEqual([
    "broken 1 where.failed",
    "broken 2 where.failed",
    "typed 2 check.required",
  ]);
});

test("the body is stored once for ten subscribers, and goes when they and the retention are done", async () => {
  const sizeWith = async (count: number) => {
    const subscribers = upTo(count)
      .map((n) => subscriber(`s${n}`))
      .join("");
    const project = new Project(publisher() + subscribers, {
      "in/a.ndjson": ndjson(upTo(500).map((id) => ({ id, text: "x".repeat(8000) }))),
    });
    await project.run();
    expect(ids(project, `s${count}`)).toEqual(upTo(500));
    return [statSync(project.path(".crossdock/store.db")).size, project] as const;
  };
  const [[one], [ten, project]] = [await sizeWith(1), await sizeWith(10)];
  expect(ten).toBeLessThan(one * 1.2);
  project.write("crossdock.yaml", `retention: 1ms\n${project.read("crossdock.yaml")}`);
  await project.run();
  expect(statSync(project.path(".crossdock/store.db")).size).toBeLessThan(one / 5);
});

test("a cycle that ends may run, and one that does not is suspended before it fills the disk", async () => {
  const again = (name: string, where: string) =>
    `  ${name}:\n    from: { topic: orders, where: ${where} }\n    steps: [{ set: { id: body.id + 1 } }]\n    to: { topic: orders }\n`;
  const project = new Project(publisher() + subscriber("all") + again("count", "body.id < 10"), {
    "in/a.ndjson": orders([1]),
  });
  expect(await project.run()).toMatchObject({ exit: 0 });
  expect(ids(project, "all")).toEqual(upTo(10));

  const wild = new Project(publisher() + again("a", "body.id > 0") + again("b", "body.id > 0"), {
    "in/a.ndjson": orders([1]),
  });
  expect(await wild.run()).toMatchObject({ exit: 2 });
  const all = await wild.messages();
  expect(all.length).toBeLessThan(500);
  expect(all.filter(({ state }) => state === "suspended").map(({ code }) => code)).toContain("flow.cycle");
});

test("a flow hands on to another, also bytes that are larger than a record", async () => {
  const content = Buffer.alloc(3_000_000, "crossdock");
  const project = new Project(
    `limits: { record: 1MiB }
flows:
  take: { from: { file: in/*.bin }, to: [{ flow: keep }, { topic: files }] }
  keep: { to: { file: "kept/{{ headers.file }}", format: bytes } }
  copy: { from: { topic: files }, to: { file: "copied/{{ headers.file }}", format: bytes } }`,
    { "in/a.bin": content, "in/b.bin": "small" },
  );
  expect(await project.run()).toMatchObject({ exit: 0, received: 2 });
  for (const folder of ["kept", "copied"]) {
    expect(project.read(`${folder}/a.bin`) === content.toString()).toBe(true);
    expect(project.read(`${folder}/b.bin`)).toBe("small");
  }
});
