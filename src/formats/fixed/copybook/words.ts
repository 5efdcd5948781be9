import { isUtf8 } from "node:buffer";
import { HubError } from "../../../message/errors.ts";
import { Utf8Stream } from "../../encoding.ts";

export interface Word {
  text: string;
  line: number;
  /** It stood in quotes, which `text` is without. */
  literal?: boolean;
}

const WORD =
  /([xX]?)("(?:[^"]|"")*"|'(?:[^']|'')*')|\*>.*|(\.)(?=\s|$)|[,;](?=\s|$)|((?:[^\s.,;"']|[.,;](?!\s|$))+)|["']/g;
const CLAUSE =
  /\.(\s|$)|\b(PIC|PICTURE|COMP|COMPUTATIONAL|BINARY|PACKED-DECIMAL|OCCURS|REDEFINES|SIGN|SEPARATE|SYNC)\b/i;

export function badCopybook(line: number, message: string, remedy?: string): HubError {
  return new HubError("copybook.invalid", message, { line, remedy });
}

export function unsupported(line: number, what: string, remedy?: string): HubError {
  return new HubError("copybook.unsupported", `${what} is not supported`, { line, remedy });
}

function decoded(content: Buffer): string {
  if (content.includes(0x40) && !content.includes(0x20)) {
    throw badCopybook(1, "the copybook itself is in EBCDIC", "Transfer it as text. Only the data stays binary.");
  }
  // Anything but ASCII is in comments, as a rule.
  return new Utf8Stream(isUtf8(content) ? "utf-8" : "latin1").push(content).toString().replaceAll("\x1a", "");
}

function untabbed(line: string): string {
  return line.split("\t").reduce((done, next) => done.padEnd((done.length | 7) + 1) + next);
}

/** Whether the line can have a sequence area in columns 1 to 6 and an indicator in column 7. */
function hasColumns(line: string): boolean {
  if (/^\s*\*/.test(line) || /^\s*\d*\s*$/.test(line)) return true;
  const level = /^\s*\d\d?\s+(?![\s*/]|\d\d?\s)/.test(line) && line.search(/\d/) < 6;
  return !level && /^.{6}[ *\-/dD$]/.test(line);
}

/** Columns 73 to 80 hold a name or a number, unless someone has typed on into them. */
function codeArea(line: string): string {
  const tail = line.slice(72).trimEnd();
  const goesOn = tail.length > 8 || CLAUSE.test(line.slice(line.lastIndexOf(" ", 72)).replace(/\.\s+\S+\s*$/, ""));
  return goesOn && !/\.\s*$/.test(line.slice(0, 72)) ? line.slice(7) : line.slice(7, 72);
}

/** The lines of code, with continued ones joined. */
function codeOf(content: Buffer): Word[] {
  const lines = decoded(content)
    .split(/\r\n?|\n/)
    .map(untabbed);
  const columns = lines.every(hasColumns);
  const code: Word[] = [];
  for (const [at, line] of lines.entries()) {
    const indicator = columns ? (line[6] ?? " ") : " ";
    const text = columns ? codeArea(line) : line;
    const listing = /^\s*(\*|$|>>|(EJECT|SKIP[123])\.?\s*$|TITLE\s+["'])/i.test(text);
    if (listing || (/^\s*\*/.test(line.slice(0, 7)) && !/^\S{6} /.test(line)) || !" -".includes(indicator)) continue;
    const last = code.at(-1);
    if (indicator !== "-" || !last) code.push({ text, line: at + 1 });
    else if (/^\s*["']/.test(text)) last.text = last.text.padEnd(65) + text.trimStart().slice(1);
    else last.text = last.text.trimEnd() + text.trimStart();
  }
  return code;
}

/** The copybook's entries, each as its words without the period. */
export function sentencesOf(content: Buffer): Word[][] {
  const sentences: Word[][] = [[]];
  for (const { text, line } of codeOf(content)) {
    for (const [all, hex, quoted, period, word] of text.matchAll(WORD)) {
      const words = sentences.at(-1)!;
      if (period) sentences.push([]);
      else if (word) words.push({ text: word, line });
      else if (hex) words.push({ text: all, line });
      else if (quoted) {
        words.push({ text: quoted.slice(1, -1).replaceAll(quoted[0] + quoted[0], quoted[0]), line, literal: true });
      } else if (all === '"' || all === "'") throw badCopybook(line, "a quote opens here and is never closed");
    }
  }
  return sentences.filter((words) => words.length > 0);
}
