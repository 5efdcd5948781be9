import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { Project, until } from "../support/cli.ts";

test("the default project runs, checks and passes its tests", async () => {
  const project = new Project();
  const made = await project.cli("init");
  expect(made).toMatchObject({ code: 0, stdout: expect.stringContaining("crossdock run") });
  expect(Date.now() - statSync(project.path("in/orders.csv")).mtimeMs).toBeGreaterThan(2000);
  expect(await project.json("run")).toEqual({ received: 4, delivered: 3, filtered: 1, suspended: 0, waiting: 0 });
  expect(project.read("out/invoices.ndjson")).toContain(
    '{"number":"00417","buyer":"Example Tools GmbH (DE)","date":"2026-03-02","total":59.70,"status":"open"}\n',
  );
  expect(await project.json("check")).toMatchObject({ ok: true });
  expect(await project.json("test")).toMatchObject({ ok: true, passed: 2 });
  expect(project.read(".gitignore")).toBe(".crossdock/\n.env\n");
  expect(project.read("crossdock.yaml")).toMatch(/^# yaml-language-server: \$schema=crossdock.schema.json\n/);
  expect(JSON.parse(project.read("crossdock.schema.json"))).toEqual(await project.json("schema"));
});

test("the webhook project takes its sample with its own token, and no other", async () => {
  const [project, other] = [new Project(), new Project()];
  await Promise.all([project, other].map((one) => one.cli("init", "--template", "webhook")));
  expect(statSync(project.path(".env")).mode & 0o077).toBe(0);
  expect(await project.json("check")).toMatchObject({ ok: true });
  expect(await project.json("test")).toMatchObject({ ok: true, passed: 3 });

  const { url } = await project.serve();
  const post = async (owner: Project) => {
    const token = /^WEBHOOK_TOKEN=(\w{32,})$/m.exec(owner.read(".env"))![1];
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const body = project.read("samples/shipment.json");
    return (await fetch(`${url}/shipments`, { method: "POST", headers, body })).status;
  };
  expect([await post(other), await post(project)]).toEqual([401, 202]);
  await until(() => project.read("out/shipments.ndjson").endsWith("\n"));
  expect(project.records("out/shipments.ndjson")).toMatchObject([{ id: "S-1001" }]);
});

test.each([[["a/new hub"]], [["--project", "a/new hub"]]])("makes the folder that %j names", async (args) => {
  const project = new Project();
  expect((await project.cli("init", ...args)).stdout).toContain('cd "a/new hub"');
  expect(project.list("a/new hub")).toContain("crossdock.yaml");
  expect(project.list(".")).toEqual(["a"]);
});

test.each(["crossdock.yaml", "crossdock.yml", "in/orders.csv"])("writes nothing if %s is there", async (name) => {
  const project = new Project(undefined, { [name]: "mine" });
  const { code, stderr } = await project.cli("init");
  expect([code, stderr]).toEqual([1, expect.stringContaining(`already has ${name}`)]);
  expect(project.read(name)).toBe("mine");
  expect(project.list(".")).toHaveLength(1);
});

test("keeps the lines of a .gitignore that is there", async () => {
  const project = new Project(undefined, { ".gitignore": ".env\nnode_modules" });
  expect(await project.json("init")).toMatchObject({ ok: true, files: expect.arrayContaining(["crossdock.yaml"]) });
  expect(project.read(".gitignore")).toBe(".env\nnode_modules\n.crossdock/\n");
});

test("says what is wrong with a template's name or a folder", async () => {
  const project = new Project(undefined, { taken: "a file" });
  expect(await project.json("init", "--template", "constructor")).toMatchObject({
    code: "init.unknown_template",
    remedy: expect.stringContaining("orders, webhook"),
  });
  expect(await project.json("init", "taken")).toMatchObject({ code: "init.failed" });
  expect(project.list(".")).toEqual(["taken"]);
});
