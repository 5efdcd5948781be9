import { appendFileSync, createReadStream, existsSync, readFileSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { expect } from "vitest";
import { flow, Project, upTo } from "../support/cli.ts";
import { testIf } from "./tools.ts";

const ROWS = 4_000_000;
const BLOCK = 10_000;
const TEXT = "Köln, ".repeat(35);

const { bavail, bsize } = statfsSync(tmpdir());
const test = testIf(existsSync("/proc/self/status") && bavail * bsize > 6e9, "Linux, and 6 GB of free disk");

function residentMiB(pid: number): number {
  try {
    return Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) / 1024;
  } catch {
    return 0;
  }
}

test("a 1 GB CSV file arrives in flat memory, and so does the small one after it", async () => {
  const project = new Project(flow("{ file: in/*.csv, key: body.n, settle: 10ms }", "{ file: out.ndjson }"), {
    "in/large.csv": "n,text\n",
  });
  for (let first = 0; first < ROWS; first += BLOCK)
    appendFileSync(
      project.path("in/large.csv"),
      upTo(BLOCK)
        .map((n) => `${first + n},"${TEXT}"\n`)
        .join(""),
    );
  appendFileSync(project.path("in/small.csv"), `n,text\n${ROWS + 1},"${TEXT}"\n`);
  project.env.NODE_OPTIONS = "--max-old-space-size=128";

  const run = project.start(["run", "--json"]);
  const samples: number[] = [];
  const timer = setInterval(() => samples.push(residentMiB(run.child.pid!)), 100);
  const { code, stdout, stderr } = await run.ended.finally(() => clearInterval(timer));
  expect([code, stderr]).toEqual([0, ""]);
  expect(JSON.parse(stdout)).toMatchObject({ delivered: ROWS + 1 });
  expect(Math.max(...samples)).toBeLessThan(256);

  let count = 0;
  for await (const line of createInterface(createReadStream(project.path("out.ndjson")))) {
    if (line !== `{"n":"${++count}","text":"${TEXT}"}`) expect.fail(`line ${count} is ${line}`);
  }
  expect(count).toBe(ROWS + 1);
}, 600_000);
