import { defineConfig } from "vitest/config";

/** Slow, or in need of more than Node: `npm run test:full` runs these. */
export const FULL = ["test/package/**/*.test.ts", "test/system/**/*.test.ts"];

export default defineConfig({
  test: { include: ["test/**/*.test.ts"], exclude: FULL, testTimeout: 60_000, hookTimeout: 60_000, maxWorkers: 3 },
});
