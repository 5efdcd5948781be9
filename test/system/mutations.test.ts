import { describe, expect, test } from "vitest";
import { simulate } from "../simulation/bundle.js";

// Each test edits one safeguard out of the source, and the simulation must notice.
const SEEDS = 300;

/** Seeds that have caught a rare fault. They only save the search, which is made if their story has shifted. */
const KNOWN: Record<string, number> = {
  "the silence of a stage whose commit failed": 296,
  "the ending of requests that were cut off": 29,
  "retention's sparing of a request that is still being answered": 439,
  "a schedule's position in the commit of its message": 379,
  "the position of a subscriber that was taken out": 11,
  "the right places of requests that take the head start": 301,
  "the intent of a backup": 37,
  "a signal's precedence over a timeout": 4,
  "the care for a call with once": 3,
  "the fence of its commits": 42,
};

/** How the first story that fails does so. */
async function errorOf(name: string, count: number, options: Parameters<typeof simulate>[2]) {
  const known = name in KNOWN ? (await simulate(KNOWN[name], 1, options)).failure : undefined;
  const failure = known ?? (await simulate(0, count, options)).failure;
  if (name in KNOWN && !known && failure) console.warn(`The seed that catches "${name}" is now ${failure.seed}.`);
  return failure?.error;
}

describe("a story of transport fails without", () => {
  const FILE = "src/adapters/file";
  const BROKEN =
    /^(lost|doubled|reordered|stuck|only a send with once|a file (ends in|has) a torn|SyntaxError|Error: (unexpected end of file|invalid|incorrect))/;
  test.for([
    ["the store's fsync", "src/store/sqlite/schema.ts", "synchronous = full", "synchronous = normal", /./],
    ["the fsync of a big input", "src/store/tables/writes.ts", "log.sync();", "", /./],
    ["the fsync of an append", `${FILE}/appender.ts`, "await file.sync();", ""],
    ["the fsync of a document", `${FILE}/documents.ts`, "await file.sync();", ""],
    ["the fsync of a folder", `${FILE}/paths.ts`, "this.#disk.syncFolder(folder)", "Promise.resolve()"],
    ["recovery", "src/engine/destination-shift.ts", "await state.list<Intent>(INTENT)", "[]"],
    ["the cutting of a torn record", `${FILE}/append-recovery.ts`, "file.truncate(note.start + from)", "{}"],
    ["the silence of a stage whose commit failed", "src/engine/destination-shift.ts", "this.#abandoned = true;", ""],
    ["the holding of keys", "src/engine/holds.ts", "known?.size === 0", "true"],
    [
      "the keys that jobs of one commit hold",
      "src/engine/flow-shift.ts",
      "...job, held,",
      "...job, held: new Set(held),",
    ],
  ] as const)("%s", { timeout: 400_000 }, async ([name, file, text, replacement, error = BROKEN]) => {
    expect(await errorOf(name, 10 * SEEDS, { edits: [[file, text, replacement]], only: "transport" })).toMatch(error);
  });
});

describe("a story of routing fails without", () => {
  const JUNCTIONS = "src/engine/junctions";
  test.for([
    [
      "dedupe's state in the commit that passes a message on",
      ["groups", /^lost/],
      [
        `${JUNCTIONS}/dedupe.ts`,
        "state.get(keys);",
        'state.get(keys); await hub.store.commit([state.change(keys.map((key) => [key, ""]))]);',
      ],
    ],
    [
      "the deeper tiers of keyed state",
      ["steps", /^doubled: dedupe/],
      ["src/store/sqlite/keyed.ts", "for (const { tier } of tiersOf(sql))", "for (const tier of [0, 1])"],
    ],
    [
      "the earlier pieces of a group",
      ["groups", /^(lost|stuck|the group of|the hub never)/],
      [`${JUNCTIONS}/groups.ts`, 'values.slice(next, (next += group.pieces)).join("") +', ""],
    ],
    [
      "the removal of a terminated member from its group",
      ["groups", /^unowed/],
      ["src/admin/operate.ts", "grouped.length > 0", "false"],
    ],
    [
      "the wait for later legs before a batch's file appears",
      ["steps", /^not whole/],
      ["src/engine/sealing.ts", "mark.leg === 0 ||", "true ||"],
    ],
    [
      "the stored question of a call",
      ["calls", /another body/],
      ["src/engine/outlet.ts", "junction ? !junction.calls", "junction ? true"],
    ],
    [
      "a reply's wait for the commit",
      ["calls", /^lost: (asked|inner)/],
      ["src/engine/request-log.ts", "waiter: { resolve, reject } });", "waiter: { resolve, reject } }); resolve();"],
    ],
    [
      "the ending of requests that were cut off",
      ["calls", /^(a request has no ending|retention has left)/],
      ["src/engine/leftovers.ts", "...(await RequestLog.recover(world))", ""],
    ],
    [
      "retention's sparing of a request that is still being answered",
      ["calls", /^(a request has no ending|retention has left|Cannot read)/],
      ["src/engine/retention.ts", "unended.some(", "[].some("],
    ],
    [
      "a schedule's position in the commit of its message",
      ["calls", /^(doubled|lost): the run/],
      ["src/adapters/schedule/declaration.ts", "{ state: [done] }", ""],
    ],
    [
      "the position of a subscriber that was taken out",
      ["topics", /^lost: fickle/],
      ["src/engine/subscriptions.ts", "before?.from ??", ""],
    ],
    [
      "the right places of requests that take the head start",
      ["topics", /^(lost|doubled|unowed|reordered)/],
      ["src/engine/head-start.ts", "const start = job.count;", "const start = 0;"],
    ],
    [
      "the intent of a backup",
      ["sending", /^(doubled|only a send with once)/],
      ["src/engine/sender.ts", "backup: half === 1 || undefined", ""],
    ],
    [
      "the wait of a destination that comes after another",
      ["sending", /^(early|doubled|unowed|miscounted|Error: the hub never)/],
      ["src/engine/pass.ts", "plan.after === undefined);", "true);"],
    ],
  ] as const)("%s", { timeout: 400_000 }, async ([name, [only, error], edit]) => {
    expect(await errorOf(name, 10 * SEEDS, { edits: [edit], only })).toMatch(error);
  });
});

describe("a story of runs fails without", () => {
  const COMPLETION = "src/engine/runs/completion.ts";
  test.for([
    [
      "the end of a trigger in the commit of its input",
      /^doubled/,
      ["src/adapters/schedule/declaration.ts", "{ state: [done] }", ""],
    ],
    ["the wait of onComplete for a batch's file", /^early/, [COMPLETION, "unsealed.size > 0", "false"]],
    [
      "the dropping of a cancelled batch",
      /^(not whole|wrong)/,
      ["src/engine/runs/records.ts", ".map(Boolean)", ".map(() => false)"],
    ],
  ] as const)("%s", { timeout: 400_000 }, async ([name, error, edit]) => {
    expect(await errorOf(name, 20 * SEEDS, { edits: [edit], only: "runs" })).toMatch(error);
  });
});

describe("a story of processes fails without", () => {
  const PROCESS = "src/process";
  test.for([
    [
      "one key for every attempt at a call",
      /another Idempotency-Key/,
      "lane.ts",
      "answerFlow(id,",
      "answerFlow(id + Math.random(),",
    ],
    ["the knowledge of which calls are under way", /^repeated/, "calls.ts", "if (lane.has(id)) return;", ""],
    ["the reverse order of undos", /^out of order/, "live.ts", "this.undoable.push(", "this.undoable.unshift("],
    [
      "the wait for calls in flight before the undos",
      /^(out of order|not undone|stuck|unowed|suspended)/,
      "play.ts",
      "live.open.size > 0",
      '[...live.open.values()].some(({ type }) => type === "undo")',
    ],
    [
      "a signal's precedence over a timeout",
      /^late/,
      "shift.ts",
      "await horizon.advance(due, now)",
      "horizon.time = now",
    ],
    [
      "the suspension of a signal that nobody claims",
      /^lost: a wait/,
      "arrivals.ts",
      'plan.unclaimed === "filter"',
      "true",
    ],
    ["the care for a call with once", /^repeated: the charge/, "lane.ts", "steps.some(({ once }) => once)", "false"],
    [
      "the code that an instance started with",
      /^suspended: .*diverges/,
      "coder.ts",
      "moving ? this.version",
      "true ? this.version",
    ],
  ] as const)("%s", { timeout: 400_000 }, async ([name, error, file, text, replacement]) => {
    const edits = [[`${PROCESS}/${file}`, text, replacement]];
    expect(await errorOf(name, SEEDS, { edits, only: "processes" })).toMatch(error);
  });
});

describe("a story of a sync fails without", () => {
  test.for([
    [
      "the search for a create in doubt",
      /^(doubled|needless|undeleted)/,
      "writing.ts",
      /await searchDoubts\(.*\);/,
      "{}",
    ],
    [
      "the question whether a visit committed",
      /^(doubled|needless|undeleted)/,
      "station.ts",
      /await link\.committed!\(.*?\)/,
      "false",
    ],
    [
      "the reading back of a write",
      /^(respelled|needless|lost|endless)/,
      "merge/written.ts",
      "result.held ?? given",
      "given",
    ],
    ["the conflict of two edits", /^lost/, "merge/edits.ts", "change.owed.length > 0", "false"],
    ["the conflict of a delete with an edit", /^lost/, "merge/deletes.ts", "rivals.length > 0", "false"],
    ["the dropping of echoes from a list", /^endless/, "survey.ts", "echoes.has(at)", "false"],
    [
      "the fields of a PUT that the hub does not know",
      /^dropped/,
      "api/visit.ts",
      "{ ...record, ...plan.constants }",
      "{ ...record, loyalty: undefined }",
    ],
  ] as const)("%s", { timeout: 400_000 }, async ([name, error, file, text, replacement]) => {
    expect(await errorOf(name, SEEDS, { edits: [[`src/sync/${file}`, text, replacement]], only: "sync" })).toMatch(
      error,
    );
  });
});

describe("a story of three nodes fails without", () => {
  test.for([
    ["the fence of its commits", "node.ts", '{ op: "fence", epoch: this.epoch }, ', ""],
    ["the compare-and-set of the roster", "member.ts", "[expected, ...changes,", "[...changes,"],
  ])("%s", { timeout: 400_000 }, async ([name, file, text, replacement]) => {
    const edits = [[`src/cluster/${file}`, text, replacement]];
    expect(await errorOf(name, SEEDS, { edits, clustered: true })).toBeDefined();
  });
});
