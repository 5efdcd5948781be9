import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { loadProgram } from "../../src/engine/program.ts";
import type { Draft } from "../../src/message/message.ts";
import { ProjectError, type Fault } from "../../src/project/faults.ts";
import { loadProject, type LoadOptions } from "../../src/project/load.ts";

/** Files by name, or the text of crossdock.yaml alone. */
export type Files = string | Record<string, string | Buffer>;

/** A folder with these files, removed when the test ends. */
export function writeProject(files: Files): string {
  const root = mkdtempSync(join(tmpdir(), "crossdock-project-"));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(typeof files === "string" ? { "crossdock.yaml": files } : files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return root;
}

export function load(files: Files, options: LoadOptions = {}) {
  return loadProject(writeProject(files), { env: {}, ...options });
}

export async function faultsOf(files: Files, options?: LoadOptions): Promise<Fault[]> {
  try {
    await load(files, options);
    return [];
  } catch (error) {
    if (error instanceof ProjectError) return error.faults;
    throw error;
  }
}

/** Each fault as `line: message`. */
export function brief(faults: Fault[]): string[] {
  return faults.map(({ line, message }) => `${line}: ${message}`);
}

/** The flow `f`, after a trip such as the one to a worker thread. `run` admits a body and runs the steps. */
export async function flowOf(files: Files) {
  const release = structuredClone((await load(files)).release);
  const program = loadProgram(release).flows.f;
  const run = async (body: unknown, more: Partial<Draft> = {}) => {
    const message: Draft = { id: "m1", headers: {}, body, ...more };
    program.admit(message);
    return (await program.steps(message)) ? message : undefined;
  };
  const admit = (message: Draft) => program.admit(message);
  const steps = (message: Draft) => program.steps(message);
  return { admit, steps, destinations: program.destinations, run, plan: release.flows[0] };
}

export const ORDERS = `objects:
  Order:
    key: id
    fields:
      id: string
      customer: string
      qty: { type: integer, min: 1 }
      price: decimal
      note: string?
      lines: "Line[]?"
  Invoice:
    key: number
    fields: { number: string, total: decimal, count: integer?, lines: "Line[]?" }
  Line:
    fields: { sku: string, qty: integer }
`;

export const order = (more = {}) => ({ id: "007", customer: "Ann", qty: "3", price: "19.90", ...more });

/** A project whose flow `f` has these steps, from line 21 on. */
export function withSteps(steps: string[], from = "object: Order", to = "{ file: out.ndjson }"): string {
  return `${ORDERS}flows:
  f:
    from: { file: in/*.csv, ${from} }
    to: ${to}
    steps:
${steps.map((step) => `      - ${step}\n`).join("")}`;
}
