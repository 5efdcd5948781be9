import { writeSync } from "node:fs";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { HubError } from "../message/errors.ts";

/** Asks twice on a terminal, which shows nothing of it. Anything else is read to its end. */
export async function askPassword(): Promise<string> {
  if (!process.stdin.isTTY) return (await text(process.stdin)).replace(/\r?\n$/, "");
  const terminal = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  const lines = terminal[Symbol.asyncIterator]();
  async function ask(prompt: string): Promise<string> {
    // Past process.stderr, which writes only whole lines.
    writeSync(2, prompt);
    const { done, value } = await lines.next();
    writeSync(2, "\n");
    if (done) throw new HubError("password.missing", "no password was given, and nothing has changed");
    return value;
  }
  try {
    const password = await ask("Password: ");
    if (password === (await ask("Once more: "))) return password;
    throw new HubError("password.differs", "the two passwords differ, and nothing has changed");
  } finally {
    terminal.close();
  }
}
