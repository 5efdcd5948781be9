import { isUtf8 } from "node:buffer";
import { codeOf } from "../message/errors.ts";
import type { Context } from "./context.ts";

export function encodingOf(bytes: Buffer): string {
  return { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
}

export function decodeText(bytes: Buffer): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

/** A project file's text, with `\n` for each line end. Undefined, with a fault, if it cannot be read. */
export function readText(context: Context, file: string, read = () => context.files.read(file)): string | undefined {
  const fault = (line: number, message: string, remedy?: string) =>
    void context.faults.push({ file, line, column: 1, code: "project.unreadable", message, remedy });
  let bytes: Buffer;
  try {
    bytes = read();
  } catch (error) {
    return fault(1, `the file cannot be read (${codeOf(error)})`);
  }
  const text = decodeText(bytes).replace(/\r\n?/g, "\n");
  const bad = encodingOf(bytes) === "utf-8" && !isUtf8(bytes) ? text.indexOf("\ufffd") : text.indexOf("\0");
  if (bad < 0) return text;
  return fault(text.slice(0, bad).split("\n").length, "this line is not UTF-8", "Save the file as UTF-8.");
}
