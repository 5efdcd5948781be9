export interface ErrorDetails {
  /** What the user should do about it. */
  remedy?: string;
  /** The line of the input, counted from 1. */
  line?: number;
  /** The path of the field, as `lines[2].qty`. */
  field?: string;
  cause?: unknown;
}

/** An error meant for users: it has a stable `code`, and is shown without a stack trace. */
export class HubError extends Error {
  readonly code: string;
  readonly remedy?: string;
  readonly line?: number;
  readonly field?: string;

  constructor(code: string, message: string, details: ErrorDetails = {}) {
    // A file can hold a million bad records, and taking a stack costs more than checking one.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(message, { cause: details.cause });
    Error.stackTraceLimit = stackTraceLimit;
    this.code = code;
    this.remedy = details.remedy;
    this.line = details.line;
    this.field = details.field;
  }
}

/** An error as plain data, which can be stored and sent between threads. */
export interface Problem {
  code: string;
  /** What went wrong and where, in one line. */
  error: string;
  remedy?: string;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or library error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === "string" ? code : undefined;
}

/** `code` is for errors that have none of their own, such as those that a project's code throws. */
export function problemOf(error: unknown, code: string): Problem {
  if (!(error instanceof HubError)) return { code, error: messageOf(error) };
  const place = error.line === undefined ? "" : `line ${error.line}: `;
  return { code: error.code, error: place + error.message, remedy: error.remedy };
}

/** A value as an error message quotes it: on one line, and cut short. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}
