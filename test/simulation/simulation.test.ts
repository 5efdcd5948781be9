import { describe, expect, test } from "vitest";
import { simulate } from "./bundle.js";

const SEEDS = 300;

test(
  `nothing is lost, doubled or reordered in ${SEEDS} stories of crashes and power cuts`,
  { timeout: 280_000 },
  async () => {
    const report = await simulate(0, SEEDS);
    expect(report).toMatchObject({ seeds: SEEDS, missed: [] });
    expect(report.failure).toBeUndefined();
  },
);

test.for([3258, 3706, 5948])("a stage that stops while the store is full loses nothing (seed %i)", async (seed) => {
  expect((await simulate(seed, 1)).failure).toBeUndefined();
});

describe("the simulation fails without", () => {
  const FILE = "src/adapters/file";
  const BROKEN =
    /^(lost|doubled|reordered|stuck|only a send with once|a file ends in a torn|SyntaxError|Error: (unexpected end of file|invalid|incorrect))/;
  test.for([
    ["the store's fsync", "src/store/sqlite/schema.ts", "synchronous = full", "synchronous = normal", /./],
    ["the fsync of a big input", "src/store/sqlite/database.ts", "log.sync();", "", /./],
    ["the fsync of an append", `${FILE}/appender.ts`, "await file.sync();", ""],
    ["the fsync of a document", `${FILE}/documents.ts`, "await file.sync();", ""],
    ["the fsync of a folder", `${FILE}/paths.ts`, "this.#disk.syncFolder(folder)", "Promise.resolve()"],
    ["recovery", "src/engine/destination-shift.ts", "await state.list<Intent>(INTENT)", "[]"],
    ["the cutting of a torn record", `${FILE}/append-recovery.ts`, "file.truncate(note.start + from)", "{}"],
    ["the holding of keys", "src/engine/holds.ts", "known?.size === 0", "true"],
  ] as const)("%s", { timeout: 120_000 }, async ([, file, text, replacement, error = BROKEN]) => {
    const { failure } = await simulate(0, SEEDS, [[file, text, replacement]]);
    expect(failure?.error).toMatch(error);
  });
});
