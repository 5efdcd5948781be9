import type { Release } from "../engine/release.ts";
import { HubError } from "../message/errors.ts";
import { hideSecrets } from "../project/secrets.ts";
import type { Case } from "./cases.ts";
import type { Finding } from "./findings.ts";
import { judge } from "./judge.ts";
import { play } from "./play.ts";
import { judgeSync, type SyncCase } from "./sync-case.ts";

const OUTPUT_LINES = 100;

export interface Result {
  name: string;
  file: string;
  line: number;
  ok: boolean;
  failures: { line: number; message: string }[];
  /** What processes have written with `console.log`, if anything. */
  output?: string[];
}

export async function runCase(release: Release, test: Case | SyncCase): Promise<Result> {
  let findings: Finding[];
  let output: string[] | undefined;
  const say = (text: string) => (output ??= []).length < OUTPUT_LINES && output.push(text);
  try {
    findings = "cast" in test ? await judge(release, test, await play(release, test, say)) : judgeSync(release, test);
  } catch (error) {
    if (!(error instanceof HubError)) throw error;
    findings = [{ entry: test.entry, message: `${error.message} [${error.code}]` }];
  }
  const { file, line } = test.entry.position;
  const failures = findings.map(({ entry, message }) => ({
    line: entry.label.position.line,
    message: hideSecrets(message, release.secrets),
  }));
  return { name: test.name, file, line, ok: failures.length === 0, failures, output };
}
