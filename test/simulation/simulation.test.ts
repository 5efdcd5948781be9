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
