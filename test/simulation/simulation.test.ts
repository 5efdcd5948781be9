import { expect, test } from "vitest";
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

test.for([
  ["retention spares a request that is still being answered", 509],
  ["messages can be listed while retention removes them", 123],
] as const)("%s (seed %i)", async ([, seed]) => {
  expect((await simulate(seed, 1)).failure).toBeUndefined();
});
