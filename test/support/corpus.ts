import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe } from "vitest";

/** Public sample files. They are kept beside the checkout, not in it. */
export const corpus = process.env.CROSSDOCK_CORPUS ?? fileURLToPath(new URL("../../../shared/corpus", import.meta.url));

export function describeCorpus(name: string, tests: () => void): void {
  if (existsSync(corpus)) return void describe(name, tests);
  console.warn(`Skipped "${name}": there is no corpus at ${corpus}. Set CROSSDOCK_CORPUS to say where it is.`);
  describe(name, (test) => test.skip("needs the corpus"));
}
