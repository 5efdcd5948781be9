import { renameSync } from "node:fs";
import { expect, test } from "vitest";
import { flow, ndjson, Project, stop, until, upTo } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";
import { startFtp } from "../support/remote.ts";
import { describeWith, systems } from "./remote/servers.ts";

test("each backup of a hub that takes, gathers and forgets large inputs gives whole files", async () => {
  const yaml = flow("{ http: POST /in }", '{ file: "out/{{ headers.query.n }}.json", per: batch }', "retention: 1ms");
  const project = new Project(yaml);
  const hub = await project.serve();
  const records = ndjson(upTo(20_000).map((n) => ({ n, pad: "x".repeat(200) })));
  let [acknowledged, sending] = [0, true];
  const sender = (async () => {
    for (; sending; acknowledged++)
      await post(`${hub.url}/in?n=${acknowledged}`, records, { "content-type": "application/x-ndjson" });
  })();
  const backups: { file: string; acknowledged: number; delivered: string[] }[] = [];
  await until(() => acknowledged > 0);
  for (const n of upTo(4)) {
    const before = acknowledged;
    const { file } = await project.json("backup", `${n}.backup`);
    backups.push({ file, acknowledged: before, delivered: project.list("out") });
  }
  sending = false;
  await sender;
  await stop(hub, "SIGKILL");

  for (const { file, acknowledged, delivered } of backups) {
    const other = new Project(yaml);
    await other.json("restore", file);
    expect(await other.run()).toMatchObject({ exit: 0 });
    for (const name of other.list("out"))
      expect(JSON.parse(other.read(`out/${name}`)).map(({ n }: { n: number }) => n)).toEqual(upTo(20_000));
    for (let n = 0; n < acknowledged; n++) expect([...delivered, ...other.list("out")]).toContain(`${n}.json`);
  }
}, 180_000);

describeWith("ftp", "a backup", () => {
  test("holds the outbox, whole files and begun ones, and a hub in another folder ships them", async () => {
    const remote = await startFtp();
    let open = 0;
    const service = await Service.start(({ body }) =>
      body.n <= open ? { status: 200, body: JSON.stringify(body) } : 429,
    );
    const steps = `    steps: [{ invoke: { http: "POST ${service.url}/", concurrency: 1 } }]`;
    const yaml =
      systems(remote) + flow("{ file: in/* }", '{ system: far, file: "out/{{ headers.stem }}.ndjson" }', steps);
    const project = new Project(yaml, { "in/day.ndjson": ndjson(upTo(4).map((n) => ({ n }))) });
    open = 2;
    await project.run("--wait", "300ms");
    expect(await project.json("backup", "begun")).toMatchObject({ files: 1 });
    // With its last messages given up while the server takes no file, the batch is whole and cannot leave.
    renameSync(`${remote.root}/out`, `${remote.root}/away`);
    remote.write("out", "");
    await project.cli("messages", "terminate", "--state", "waiting");
    await project.run("--wait", "300ms");
    expect(await project.json("backup", "whole")).toMatchObject({ files: 1 });
    renameSync(`${remote.root}/out`, `${remote.root}/gone`);

    open = 4;
    for (const [name, count] of [
      ["whole", 2],
      ["begun", 4],
    ] as const) {
      const other = new Project(yaml);
      await other.json("restore", project.path(name));
      expect(await other.run()).toMatchObject({ exit: 0 });
      expect(remote.read("out/day.ndjson").trim().split("\n").sort()).toEqual(upTo(count).map((n) => `{"n":${n}}`));
      renameSync(`${remote.root}/out`, `${remote.root}/${name}`);
    }
  });
});
