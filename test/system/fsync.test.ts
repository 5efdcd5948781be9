import { expect } from "vitest";
import { flow, Project, until, upTo } from "../support/cli.ts";
import { post } from "../support/http.ts";
import { succeeds, testIf } from "./tools.ts";

const test = testIf(succeeds("strace", "-f", "true"), "strace, and the right to trace");

const CALLS = "pwrite64,write,writev,fsync,fdatasync,rename,renameat,renameat2";

/** With -D the hub is still the child, and gets the signals. Each fsync is slowed, so that nothing wins by luck. */
function traced(project: Project): Project {
  const slow = "inject=fsync,fdatasync:delay_enter=50000";
  project.wrapper = ["strace", "-D", "-f", "-y", "-s", "70000", "-e", `trace=${CALLS}`, "-e", slow, "-o", "trace"];
  return project;
}

/** Whether a write of `content` to the store's log had been synced when the first call with `effect` began. */
function syncedBefore(trace: string, content: string, effect: (line: string) => boolean): boolean {
  let written = false;
  let synced = false;
  const syncing = new Set<string>();
  for (const line of trace.split("\n")) {
    if (effect(line)) return synced;
    const [thread] = line.split(" ", 1);
    if (/write\w*\(\d+<[^>]*store\.db-wal>/.test(line) && line.includes(content)) written = true;
    if (written && /sync\(\d+<[^>]*store\.db-wal>/.test(line)) syncing.add(thread);
    // A call that another thread interrupts ends on a later line.
    if (syncing.has(thread) && /sync.*\) += 0/.test(line)) synced = true;
  }
  throw new Error("the effect is not in the trace");
}

test("a 202 follows the fsync of its message", async () => {
  const project = traced(new Project(flow("{ http: POST /in }", "{ file: out.ndjson }")));
  const hub = await project.serve();
  const answers = await Promise.all(upTo(8).map((n) => post(`${hub.url}/in`, { mark: `mark-${n}` })));
  for (const [index, { body }] of answers.entries()) {
    await until(() => project.read("trace").includes(`\\"id\\":\\"${body.id}\\"`));
    const answer = (line: string) => line.includes("HTTP/1.1 202") && line.includes(`${body.id}\\"`);
    expect(syncedBefore(project.read("trace"), `mark-${index + 1}`, answer)).toBe(true);
  }
});

test("a file is moved after the fsync of its records", async () => {
  const project = traced(
    new Project(flow("{ file: in/*.csv }", "{ file: out.ndjson }"), { "in/a.csv": "id\nmark-1\n" }),
  );
  expect(await project.run()).toMatchObject({ exit: 0, delivered: 1 });
  expect(syncedBefore(project.read("trace"), "mark-1", (line) => /rename.*done\/a\.csv/.test(line))).toBe(true);
});
