import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { flow, Project, stop, until, upTo } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";
import { succeeds, testIf } from "./tools.ts";

const DISK_BYTES = 16 * 2 ** 20;
const MOUNT = ["-t", "tmpfs", "-o", `size=${DISK_BYTES},mode=700`, "tmpfs"];

function canMount(): boolean {
  const folder = mkdtempSync(join(tmpdir(), "crossdock-test-"));
  const able = succeeds("mount", ...MOUNT, folder) && succeeds("umount", folder);
  rmdirSync(folder);
  return able;
}

const test = testIf(canMount(), "the right to mount a tmpfs");

/** Puts a folder of the project on a small disk of its own. */
function smallDisk(project: Project, folder: string) {
  const path = project.path(folder);
  const ballast = join(path, "ballast");
  mkdirSync(path);
  execFileSync("mount", [...MOUNT, path]);
  // Lazily, because after a failure the hub is still running.
  onTestFinished(() => void execFileSync("umount", ["-l", path]));
  return {
    take: (bytes: number) => writeFileSync(ballast, Buffer.alloc(bytes)),
    fill: () => expect(() => writeFileSync(ballast, Buffer.alloc(DISK_BYTES))).toThrow(/ENOSPC/),
    free: () => rmSync(ballast),
  };
}

const padded = (n: number) => ({ n, pad: "x".repeat(20_000) });

for (const [what, limits] of [
  ["nearly full", ""],
  ["full to the last byte", "limits: { freeDisk: 1 }"],
]) {
  test(`a store whose disk is ${what} refuses intake, loses nothing, and recovers`, async () => {
    const service = await Service.start();
    service.down();
    const to = `[{ file: out.ndjson }, { http: POST ${service.url}/, ordered: true, retry: { maxDelay: 200ms } }]`;
    const files = "  files: { from: { file: in/*.csv }, to: { file: files.ndjson } }";
    const project = new Project(flow("{ http: POST /in }", to, `${files}\n${limits}`), { "in/.keep": "" });
    const disk = smallDisk(project, ".crossdock");
    disk.take(DISK_BYTES / 2);
    const hub = await project.serve();
    let accepted = 0;
    let answer;
    while ((answer = await post(`${hub.url}/in`, padded(accepted + 1))).status === 202) accepted++;
    expect([answer.status, answer.body.code, answer.headers.has("retry-after")]).toEqual([503, "store.full", true]);
    expect(accepted).toBeGreaterThan(10);

    project.write("in/a.csv", `id\n${"row\n".repeat(2_000_000)}`);
    await until(() => hub.output.stderr.includes("cannot take its input"));
    expect(project.list("in")).toContain("a.csv");
    project.write("in/a.csv", "id\nrow\n");
    await service.up();
    await until(() => service.taken.length > 0);
    expect(await project.messages("--flow", "orders")).toHaveLength(accepted);

    disk.free();
    await until(async () => (await post(`${hub.url}/in`, padded(accepted + 1))).status === 202);
    await project.untilMessages(accepted + 2, "--state", "delivered");
    expect((await stop(hub)).code).toBe(0);
    expect(project.records("out.ndjson").map(({ n }) => n)).toEqual(upTo(accepted + 1));
    expect(service.taken.map(({ n }) => n)).toEqual(upTo(accepted + 1));
    expect(project.records("files.ndjson")).toEqual([{ id: "row" }]);
  });
}

test("a hub that is killed on a full disk starts again once there is room", async () => {
  const project = new Project(flow("{ http: POST /in }", "{ file: out.ndjson }"));
  const disk = smallDisk(project, ".crossdock");
  const hub = await project.serve();
  await post(`${hub.url}/in`, upTo(1000));
  disk.fill();
  expect((await post(`${hub.url}/in`, "0")).status).toBe(503);
  await stop(hub, "SIGKILL");
  expect(await project.cli("run", "--wait", "100ms")).not.toMatchObject({ stderr: expect.stringMatching(/^\s+at /m) });
  disk.free();
  expect(await project.run()).toMatchObject({ exit: 0 });
  expect(project.records("out.ndjson")).toEqual(upTo(1000));
});

test("a destination whose disk fills makes messages wait, and gets each once", async () => {
  const to = '[{ file: out/a.ndjson }, { file: "out/{{ body.n }}.json" }, { file: out/batch.json, per: batch }]';
  const records = upTo(150).map(padded);
  const project = new Project(flow("{ file: in/* }", to), { "in/a.json": JSON.stringify(records) });
  const disk = smallDisk(project, "out");
  disk.take(DISK_BYTES - 2 ** 21);
  expect(await project.run("--wait", "500ms")).toMatchObject({ exit: 2, suspended: 0 });
  expect((await project.json("messages", "summary"))[0].error).toMatch(/no space/i);
  disk.free();
  expect(await project.run()).toMatchObject({ exit: 0 });
  expect(project.records("out/a.ndjson").map(({ n }) => n)).toEqual(upTo(150));
  expect(JSON.parse(project.read("out/batch.json")).map(({ n }: any) => n)).toEqual(upTo(150));
  expect(project.list("out")).toHaveLength(152);
});
