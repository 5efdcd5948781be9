import { spawnSync } from "node:child_process";
import { test } from "vitest";

export function succeeds(command: string, ...args: string[]): boolean {
  return spawnSync(command, args, { stdio: "ignore" }).status === 0;
}

/** `test`, or one that is skipped and says what it needs. */
export function testIf(able: boolean, needs: string): (name: string, run: () => Promise<void>, ms?: number) => void {
  if (able) return test;
  return (name) => {
    console.warn(`Skipped "${name}": it needs ${needs}.`);
    test(name, ({ skip }) => skip(`needs ${needs}`));
  };
}
