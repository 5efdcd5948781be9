import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { codeOf } from "../message/errors.ts";
import type { Context } from "./context.ts";

/** A project file's text, with `\n` for each line end. Undefined, with a fault, if it cannot be read. */
export function readText(context: Context, file: string): string | undefined {
  const fault = (line: number, message: string, remedy?: string) =>
    void context.faults.push({ file, line, column: 1, code: "project.unreadable", message, remedy });
  let bytes: Buffer;
  try {
    bytes = readFileSync(resolve(context.root, file));
  } catch (error) {
    return fault(1, `the file cannot be read (${codeOf(error)})`);
  }
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
  const text = new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, "\n");
  const bad = encoding === "utf-8" && !isUtf8(bytes) ? text.indexOf("\ufffd") : text.indexOf("\0");
  if (bad < 0) return text;
  return fault(text.slice(0, bad).split("\n").length, "this line is not UTF-8", "Save the file as UTF-8.");
}
