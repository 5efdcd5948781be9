import { defineConfig } from "vitest/config";
import { expect, FULL } from "./vitest.config.js";

export default defineConfig({
  // One file at a time: the installs compile SQLite, which would starve the tests that watch a clock.
  test: { include: FULL, expect, testTimeout: 180_000, hookTimeout: 180_000, fileParallelism: false },
});
