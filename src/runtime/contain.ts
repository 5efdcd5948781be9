import { Console } from "node:console";
import { Writable } from "node:stream";
import { messageOf } from "../message/errors.ts";
import type { Level } from "../message/log-level.ts";
import { Redactor } from "../message/redactor.ts";

/** What the project's code, or Node, would have printed. */
export interface Aside {
  level: Level;
  source: "project" | "node";
  message: string;
}

/** The broadcast channel on which worker threads hand their asides to the log. */
export const ASIDES = "crossdock.asides";

// A thread has one console, so these are the thread's too.
const secrets = new Set<string>();
let redactor = new Redactor([]);
let listener: ((aside: Aside) => void) | undefined;

/** Those of earlier releases stay hidden: their code may have left a timer running. */
export function learnSecrets(more: string[]): void {
  if (more.every((secret) => secrets.has(secret))) return;
  for (const secret of more) secrets.add(secret);
  redactor = new Redactor([...secrets]);
}

/** Hides the secrets of every release that this thread has loaded. */
export function withoutSecrets(text: string): string {
  return redactor.hide(text);
}

function say(level: Level, source: Aside["source"], text: string): void {
  listener!({ level, source, message: withoutSecrets(text).trimEnd() });
}

function streamAt(level: Level): Writable {
  return new Writable({
    write(bytes: Buffer, _, done) {
      say(level, "project", bytes.toString());
      done();
    },
  });
}

/** Keeps the project's code on this thread from spoiling a command's output or its log. The last `tell` hears it. */
export function containOutput(tell: (aside: Aside) => void): void {
  const first = !listener;
  listener = tell;
  if (!first) return;
  const [stdout, stderr] = [streamAt("info"), streamAt("warn")];
  globalThis.console = new Console({ stdout, stderr });
  // Many packages write here, past the console.
  process.stderr.write = stderr.write.bind(stderr);
  // Node's own listener prints them, and is absent under --no-warnings.
  if (process.listenerCount("warning") === 0) return;
  process.removeAllListeners("warning");
  process.on("warning", ({ name, message }) => say("warn", "node", `${name}: ${message}`));
}

/** For a thread of a hub, once: it also keeps a stray promise from ending it. */
export function containProjectCode(tell: (aside: Aside) => void): void {
  containOutput(tell);
  process.on("unhandledRejection", (error) =>
    say("warn", "project", `a promise failed, and nothing waited for it: ${messageOf(error)}`),
  );
}
