import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { flow, Project, stop, until, upTo } from "../support/cli.ts";
import { post } from "../support/http.ts";

const SEED = Number(process.env.CROSSDOCK_SEED ?? 1);
const KILLS = Number(process.env.CROSSDOCK_KILLS ?? 6);

function randomBelow(): (limit: number) => number {
  let state = SEED;
  return (limit) => ((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32) * limit;
}

const rows = (count: number) =>
  `n,key,text\n${upTo(count)
    .map((n) => `${n},k${n % 97},"Köln, ${n}"\n`)
    .join("")}`;

/** Kills each run a random while after it has made progress, however slow the machine. Then lets one finish. */
async function runWithKills(project: Project, progress: () => number): Promise<void> {
  const random = randomBelow();
  const signals: (string | null)[] = [];
  for (const kill of upTo(KILLS)) {
    const before = progress();
    const run = project.start(["run"]);
    // The first kills fall in the start and in the reading of the file.
    if (kill <= 2) await until(() => project.list(".crossdock").includes("store.db-wal"));
    else await until(() => progress() > before || run.child.exitCode !== null);
    await sleep(random(kill <= 2 ? 400 : 15));
    await stop(run, "SIGKILL");
    signals.push(run.child.signalCode);
  }
  expect(signals).toContain("SIGKILL");
  expect(await project.run()).toMatchObject({ exit: 0 });
  expect([project.list("in"), project.list("in/done")]).toEqual([["done"], ["a.csv"]]);
}

describe(`kill -9 at random moments (seed ${SEED})`, () => {
  test("a large file reaches NDJSON once, in order", async () => {
    const project = new Project(flow("{ file: in/*.csv, key: body.key }", "{ file: out.ndjson }"), {
      "in/a.csv": rows(400_000),
    });
    await runWithKills(project, () => statSync(project.path("out.ndjson"), { throwIfNoEntry: false })?.size ?? 0);
    const records = project.records("out.ndjson");
    expect(records.length).toBe(400_000);
    expect(records.find(({ n, text }, index) => Number(n) !== index + 1 || text !== `Köln, ${n}`)).toBeUndefined();
  });

  test("each message gets its own file once, and no litter stays", async () => {
    const project = new Project(flow("{ file: in/*.csv, key: body.key }", '{ file: "out/{{ body.n }}.json" }'), {
      "in/a.csv": rows(2500),
    });
    // A second delivery would find its name taken, and be suspended.
    await runWithKills(project, () => project.list("out").filter((name) => !name.startsWith(".")).length);
    expect(project.list("out")).toEqual(
      upTo(2500)
        .map((n) => `${n}.json`)
        .sort(),
    );
    expect(upTo(2500).find((n) => JSON.parse(project.read(`out/${n}.json`)).text !== `Köln, ${n}`)).toBeUndefined();
  });

  test("every acknowledged request is in the file once, in order by key", async () => {
    const project = new Project(flow("{ http: POST /in, key: body.key }", "{ file: out.ndjson }"));
    const random = randomBelow();
    // Each caller repeats its unanswered request with the same Idempotency-Key, so none may be lost or doubled.
    const acknowledged: number[] = Array(12).fill(0);
    async function send(url: string, key: number): Promise<boolean> {
      const n = acknowledged[key] + 1;
      const answer = await post(`${url}/in`, { key, n }, { "idempotency-key": `${key}-${n}` }).catch(() => undefined);
      if (answer) expect(answer.status).toBe(202);
      if (answer) acknowledged[key] = n;
      return answer !== undefined;
    }
    for (const _ of upTo(KILLS)) {
      const hub = await project.serve();
      const before = acknowledged[0];
      const callers = acknowledged.map(async (_, key) => {
        while (!hub.child.killed && (await send(hub.url, key)));
      });
      await until(() => acknowledged[0] > before);
      await sleep(random(300));
      await Promise.all([stop(hub, "SIGKILL"), ...callers]);
    }
    const hub = await project.serve();
    await Promise.all(acknowledged.map((_, key) => send(hub.url, key)));
    await stop(hub);
    const records = project.records("out.ndjson");
    for (const [key, count] of acknowledged.entries())
      expect(records.filter((record) => record.key === key).map(({ n }) => n)).toEqual(upTo(count));
  });
});
