import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Releases } from "../../src/admin/releases/records.ts";
import { openStore } from "../../src/store/sqlite/open.ts";
import { flow, Project, stop, until } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";
import { withToken } from "../support/login.ts";

const OUT = "{ file: out.ndjson }";
const tagged = (tag: string, from = "{ http: POST /in }") => flow(from, OUT, `    steps: [{ set: { tag: ${tag} } }]`);

/** Posts a message, and answers what is made of it. */
async function through(project: Project, url: string, body: object = {}): Promise<any> {
  const before = project.records("out.ndjson").length;
  expect((await post(`${url}/in`, body)).status).toBe(202);
  return until(() => project.records("out.ndjson")[before]);
}

test("fix the map, deploy, resume; what is broken or would strand a message is refused", async () => {
  const project = new Project(tagged(`"body.name.trim() + '\${SUFFIX}'"`));
  project.env = { SUFFIX: "!" };
  const hub = await project.serve();
  // Only the hub has its variables.
  project.env = {};
  await post(`${hub.url}/in`, { title: "a" });
  await project.untilMessages(1, "--state", "suspended");

  project.edit("body.name", "bdy.title");
  expect(await project.json("deploy")).toMatchObject({ ok: false, faults: [{ file: "crossdock.yaml", line: 5 }] });
  project.edit("bdy", "body");
  project.edit("orders:", "sales:");
  const stranding = { code: "release.strands", error: expect.stringMatching(/^crossdock.yaml:1:1: .*flow orders/) };
  expect(await project.json("deploy", "--dry-run")).toMatchObject({ ok: false, refusal: stranding });
  expect(await project.json("flows", "list")).toMatchObject([{ flow: "orders", suspended: 1 }]);
  expect(await through(project, hub.url, { name: "b" })).toMatchObject({ tag: "b!" });

  project.edit("sales:", "orders:");
  expect((await project.cli("deploy", "--note", "use the title")).stdout).toMatch(/^Deployed release 2\. The hub runs/);
  await project.json("messages", "resume", "--all");
  expect(await until(() => project.records("out.ndjson")[1])).toEqual({ title: "a", tag: "a!" });
  expect(await project.json("releases")).toMatchObject([
    { release: 2, current: true, how: "command", note: "use the title", by: expect.any(String) },
    { release: 1, current: false, how: "start" },
  ]);
  expect((await project.cli("releases", "2")).stdout).toMatch(/^-.*body\.name.*\n\+.*body\.title.*\$\{SUFFIX\}/m);
});

test("a rollback brings back code and lookups, and holds across starts until the folder changes", async () => {
  const yaml = `${tagged(`'mark(lookup("names", body.code))'`, "{ file: in/*.json }")}lookups: { names: names.csv }\n`;
  const project = new Project(yaml, { "functions.ts": 'export { mark } from "./lib/mark.ts";\n' });
  const write = (version: number) => {
    project.write("lib/mark.ts", `export const mark = (name: string) => name + " by code ${version}";\n`);
    project.write("names.csv", `code,name\nDE,name ${version}\n`);
  };
  const tag = async () => {
    project.write("in/a.json", '{"code":"DE"}');
    await project.run();
    return project.records("out.ndjson").at(-1).tag;
  };
  write(1);
  expect(await tag()).toBe("name 1 by code 1");
  expect(await project.json("rollback")).toMatchObject({ code: "release.none" });
  write(2);
  expect(await project.json("deploy")).toMatchObject({ release: 2, made: true, serving: false });
  expect(await project.json("rollback")).toMatchObject({ release: 3, restores: 1 });
  expect(await tag()).toBe("name 1 by code 1");
  expect((await project.cli("releases")).stdout).toMatch(/\* +3 .*rollback to 1[^]*differs: lib\/mark.ts, names.csv/);
  write(3);
  expect(await tag()).toBe("name 3 by code 3");
  // A second rollback goes further back, and not to and fro.
  expect(await project.json("rollback")).toMatchObject({ release: 5, restores: 3 });
  expect(await project.json("rollback")).toMatchObject({ code: "release.none" });
});

function everythingIn(folder: string): string {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join();
}

test("secrets stay out of the store and every answer, and a half-made edit does not bring a start down", async () => {
  const service = await Service.start();
  const yaml = `# password: canary-comment
systems:
  crm: { url: "${service.url}", auth: { bearer: canary-typed }, headers: { X-Key: "\${KEY:-canary-default}" } }
${flow("{ http: POST /in }", '{ system: crm, http: "POST /?token=canary-query", headers: { X-Pass: "${PASS}" } }')}`;
  const project = new Project(yaml, { ".env": "PASS=canary-env\n" });
  let said = "";
  const cli = async (...args: string[]) => {
    const { stdout, stderr } = await project.cli(...args);
    said += stdout + stderr;
    return stdout + stderr;
  };
  const sent = async (url: string) => {
    const before = service.calls.length;
    await post(`${url}/in`, {});
    const { headers, url: path } = await until(() => service.calls[before]);
    return [headers.authorization, headers["x-key"], headers["x-pass"], path].join();
  };
  let hub = await project.serve();
  project.write(".env", "PASS=canary-env2\n");
  project.edit("canary-typed", "canary-typed2");
  expect(await cli("deploy")).toMatch(/^Nothing has changed since release 1.*secrets are taken up/);
  const expected = "Bearer canary-typed2,canary-default,canary-env2,/?token=canary-query";
  expect(await sent(hub.url)).toBe(expected);
  said += (await stop(hub)).stderr;

  project.edit("systems:", 'retention: "1d\nsystems:');
  expect(await project.cli("run")).toMatchObject({ code: 1, stderr: expect.stringMatching(/^crossdock.yaml:\d+:/) });
  hub = await project.serve();
  expect(hub.output.stderr).toMatch(/"error".*the folder is refused, so release 1 runs.*crossdock.yaml:\d/);
  expect(await sent(hub.url)).toBe(expected);

  project.write("crossdock.yaml", tagged("1"));
  expect(await cli("deploy", "--json")).toContain('"release":2');
  expect(await cli("rollback")).toMatch(/crossdock.yaml:3:\d+: release 1: .*\n.* SECRET_SYSTEMS_CRM_AUTH_BEARER /);
  expect(await cli("releases", "1", "--json")).toContain("bearer: <SECRET_SYSTEMS_CRM_AUTH_BEARER>");

  const store = openStore(project.path(".crossdock"));
  const releases = new Releases(store);
  const stored = [...(await releases.files(await releases.get(1))).values()].join();
  await store.close();
  expect(stored).toContain("${PASS}");
  expect(said + hub.output.stderr + stored + everythingIn(project.path(".crossdock"))).not.toContain("canary");
});

test("the API deploys only what it has previewed, and only for those who may", async () => {
  const project = new Project(tagged("1"));
  const hub = await project.serve();
  const [viewer, deployer] = await Promise.all([
    withToken(project, hub, "viewer"),
    withToken(project, hub, "deployer"),
  ]);
  const refused = [viewer.get("/releases/1"), viewer.post("/releases"), viewer.post("/releases/rollback")];
  expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([403, 403, 403]);
  expect((await viewer.get("/releases/folder")).body).toEqual({ state: "current", changes: [] });
  project.edit("tag: 1", "tag: 2");
  expect((await viewer.get("/releases/folder")).body).toMatchObject({ state: "changed" });
  const { body: preview } = await deployer.post("/releases", { dryRun: true });
  expect(preview).toMatchObject({ release: 2, changes: [{ added: 1, before: tagged("1"), after: tagged("2") }] });
  project.edit("tag: 2", "tag: 3");
  expect((await deployer.post("/releases", { digest: preview.digest })).status).toBe(409);
  expect((await deployer.post("/releases")).body).toMatchObject({ release: 2, made: true });
  expect((await deployer.post("/releases/rollback", { release: 9 })).status).toBe(404);
  expect((await deployer.post("/releases/rollback")).body).toMatchObject({ release: 3, restores: 1 });
  expect(await through(project, hub.url)).toEqual({ tag: 1 });
  expect((await viewer.get("/releases")).body.map(({ how }: any) => how)).toEqual(["rollback", "api", "start"]);
});

test("serve --watch deploys what is saved, outlives faults, and ignores what the hub writes", async () => {
  const project = new Project(`include: flows/*.yaml\n${tagged("\"'${TAG}'\"")}`, { ".env": "TAG=one\n" });
  const { url, output } = await project.serve("--watch");
  const logged = (text: string) => until(() => output.stderr.includes(text));
  project.write(".env", "TAG=two\n");
  await logged("release 1 is reloaded");
  expect(await through(project, url)).toEqual({ tag: "two" });

  project.write("flows/more.yaml", "flows: { more: { form: 1 } }\n");
  await logged("flows/more.yaml:1:");
  expect(await through(project, url)).toEqual({ tag: "two" });
  rmSync(project.path("flows"), { recursive: true });
  project.edit("${TAG}", "three");
  await logged("release 2 is deployed");
  expect(await through(project, url)).toEqual({ tag: "three" });
  expect(await project.json("releases")).toMatchObject([{ how: "watch" }, { how: "start" }]);
  expect(output.stderr.match(/is refused/g)).toHaveLength(1);
});

test("the store keeps the last releases, and of each file one copy for as long as it is needed", async () => {
  const store = openStore(new Project().path("none"));
  const releases = new Releases(store);
  for (let count = 1; count <= 230; count++) {
    const files = new Map(
      Object.entries({ same: "same", own: `${count}` }).map(([path, text]) => [path, Buffer.from(text)]),
    );
    await store.commit(
      await releases.add(files, { by: { name: "operator", kind: "command" }, at: count, how: "command" }),
    );
  }
  expect((await releases.last(1000)).map(({ release }) => release).at(-1)).toBe(31);
  expect([...(await releases.files(await releases.get(31))).values()].join()).toBe("same,31");
  await expect(releases.get(30)).rejects.toThrow("the last 200 are kept");
  expect(await store.stateWithPrefix('["releases","contents"]', "")).toHaveLength(201);
  await store.close();
});
