import { expect, test } from "vitest";
import { flow, ndjson, Project, until, upTo } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";

const FROM = "{ file: in/*.ndjson, key: body.id }";
const orders = (numbers: number[]) => ({ "in/a.ndjson": ndjson(numbers.map((id) => ({ id }))) });
const ids = (records: any[]) => records.map(({ id }) => id);

test("rate spreads sends evenly, also from one run to the next", async () => {
  const service = await Service.start();
  const project = new Project(flow(FROM, `{ http: "POST ${service.url}/", rate: 20/s }`), orders(upTo(30)));
  expect(await project.run()).toMatchObject({ exit: 0, delivered: 30 });
  // The first few may arrive late, while the connection is made.
  expect(service.calls[29].at - service.calls[9].at).toBeGreaterThan(800);

  const slow = new Project(flow(FROM, "{ file: out.ndjson, rate: 1 per hour }"), orders(upTo(3)));
  expect(await slow.run()).toMatchObject({ exit: 2, delivered: 1, waiting: 2 });
  expect(await slow.run()).toMatchObject({ delivered: 0 });
  expect(await slow.messages("--code", "destination.rate")).toHaveLength(2);
  slow.edit("1 per hour", "1000/s");
  expect(await slow.run()).toMatchObject({ exit: 0, delivered: 2 });
});

test("outside its window a destination's messages wait, and say until when", async () => {
  const hour = (ahead: number) => `${(new Date().getUTCHours() + ahead) % 24}:00`;
  const [closed, open] = [`${hour(3)}-${hour(4)}`, `${hour(23)}-${hour(2)}`];
  const project = new Project(flow(FROM, `{ file: out.ndjson, window: "${closed}", timezone: UTC }`), orders([1]));
  expect(await project.run("--wait", "1m")).toMatchObject({ exit: 2, waiting: 1 });
  expect(await project.messages()).toMatchObject([
    { code: "destination.window", error: expect.stringContaining(":00:00.000Z") },
  ]);
  project.edit(closed, open);
  expect(await project.run()).toMatchObject({ exit: 0, delivered: 1 });
});

test("a backup takes over while the destination fails, which is taken back by itself", async () => {
  let status = 503;
  const service = await Service.start(() => status);
  const project = new Project(
    flow(
      "{ http: POST /in }",
      `{ http: "POST ${service.url}/", retry: { maxDelay: 200ms }, backup: { file: spare.csv } }`,
    ),
  );
  const hub = await project.serve();
  const { body } = await post(
    `${hub.url}/in`,
    upTo(50).map((id) => ({ id })),
  );
  await project.untilMessages(50, "--state", "delivered");
  expect(project.read("spare.csv").trim().split("\n").sort()).toEqual(["id", ...upTo(50).map(String)].sort());
  expect((await project.json("messages", "show", body.id)).deliveries).toMatchObject([
    { backup: "spare.csv", sent: "1\n" },
  ]);
  status = 200;
  let sent = 50;
  await until(async () => (await post(`${hub.url}/in`, { id: ++sent }), service.taken.length >= 3));
  await project.untilMessages(sent, "--state", "delivered");
  expect(service.taken.length + project.read("spare.csv").trim().split("\n").length - 1).toBe(sent);
});

test("with both down messages wait, and go in order to whichever is back; a refusal is not passed on", async () => {
  const [main, spare] = [await Service.start(({ body }) => (body.id === 4 ? 422 : 200)), await Service.start()];
  main.down();
  spare.down();
  const to = `{ http: "POST ${main.url}/{{ key }}", ordered: true, backup: { http: "POST ${spare.url}/{{ body.id }}" } }`;
  const project = new Project(flow(FROM, to), orders(upTo(4)));
  expect(await project.run("--wait", "300ms")).toMatchObject({ waiting: 4 });
  await main.up();
  expect(await project.run()).toMatchObject({ delivered: 3, suspended: 1 });
  expect(ids(main.taken)).toEqual([1, 2, 3]);
});

test("after gives a destination only what another has, once it has it", async () => {
  let refused = 2;
  const service = await Service.start(({ body }) => (body.id === refused ? 422 : 200));
  const to = `[{ file: log.ndjson, after: crm, where: body.id !== 3 }, { name: crm, http: "POST ${service.url}/", where: body.id < 5 }]`;
  const project = new Project(flow(FROM, to), orders(upTo(4)));
  service.down();
  await project.run("--wait", "100ms");
  expect(project.read("log.ndjson")).toBe("");
  project.edit("after: crm, ", "");
  expect((await project.cli("run")).stderr).toContain("the after of log.ndjson cannot be changed now");
  project.edit("log.ndjson, ", "log.ndjson, after: crm, ");
  await service.up();
  expect(await project.run()).toMatchObject({ delivered: 5, filtered: 0, suspended: 1 });
  expect(ids(project.records("log.ndjson")).sort((a, b) => a - b)).toEqual([1, 4]);
  refused = 0;
  await project.json("messages", "resume", "--all");
  expect(await project.run()).toMatchObject({ exit: 0, delivered: 2 });
  expect(ids(project.records("log.ndjson")).at(-1)).toBe(2);
});
