export function lineEndOf(text: string): string {
  return /\r?\n/.exec(text)?.[0] ?? "\n";
}

export function startOfLine(text: string, offset: number): number {
  return offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;
}

/** Before the line's ending. */
export function endOfLine(text: string, offset: number): number {
  return offset + text.slice(offset).search(/\r?\n|$/);
}

export function startOfNextLine(text: string, offset: number): number {
  return text.indexOf("\n", offset) + 1 || text.length;
}

export function columnOf(text: string, offset: number): number {
  return text.slice(startOfLine(text, offset), offset).replace("\ufeff", "").length;
}

export function startsLine(text: string, offset: number): boolean {
  return text.slice(startOfLine(text, offset), offset).trim() === "";
}

export function splice(text: string, start: number, end: number, written = ""): string {
  return text.slice(0, start) + written + text.slice(end);
}

/** The start of the comments that stand directly above an offset, in its column. */
export function withCommentsAbove(text: string, offset: number): number {
  const line = startOfLine(text, offset);
  if (line === 0 || !startsLine(text, offset)) return offset;
  const above = startOfLine(text, line - 1);
  const column = offset - line;
  return text.startsWith(`${" ".repeat(column)}#`, above) ? withCommentsAbove(text, above + column) : offset;
}

/** The end of an offset's line, or of the comments below it that are indented further than `column`. */
export function withCommentsBelow(text: string, offset: number, column: number): number {
  const end = endOfLine(text, offset);
  return end + new RegExp(`^(\\r?\\n {${column + 1},}#.*)*`).exec(text.slice(end))![0].length;
}

/** Lines and columns count from 1. With no column, it is the line's last word. */
export function offsetAt(text: string, line: number, column?: number): number {
  let start = 0;
  for (let count = 1; count < line; count++) start = startOfNextLine(text, start);
  return column ? start + column - 1 : endOfLine(text, start);
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}
