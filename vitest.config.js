import { defineConfig } from "vitest/config";

/** Slow, or in need of more than Node: `npm run test:full` runs these. */
export const FULL = ["test/package/**/*.test.ts", "test/system/**/*.test.ts"];

/** The default of one second is too short for a busy machine. */
export const expect = { poll: { timeout: 30_000 } };

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: FULL,
    expect,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 3,
  },
});
