import { Console } from "node:console";
import { messageOf } from "../message/errors.ts";
import { Redactor } from "../message/redactor.ts";

/** Keeps the project's code on this thread from spoiling a command's output, or ending the hub by a stray promise. */
export function containProjectCode(secrets: string[]): void {
  globalThis.console = new Console(process.stderr);
  process.on("unhandledRejection", (error) => {
    console.warn(`warn: a promise failed, and nothing waited for it: ${new Redactor(secrets).hide(messageOf(error))}`);
  });
}
