import { LENGTH_MIN } from "../message/redactor.ts";
import { CREDENTIAL } from "../adapters/soap/content.ts";
import { VARIABLE } from "./environment.ts";
import { ODBC_PASSWORD, SECRET_NAME } from "./secrets.ts";

/** What a value is by the key that it is under: a secret, `user:password`, a header that is one, or any other text. */
export type Role = "secret" | "basic" | "header" | "text";

/** Where in a text a secret is. `label` tells it from the others there. */
export interface Span {
  start: number;
  end: number;
  label: string;
}

// Wider than a URL allows, since one whose password lacks an escape is refused, and then shown to be mended.
const URL_PASSWORD = /:\/\/[^\s/:@]*:(?![\d\0]+[/?])(\S+)@/dg;
const QUERY_PARAMETER = /[?&]([^\s=&#]+)=([^\s&#"`]*)/dg;
const KEY_AND_VALUE =
  /([\w-]+)["']?[ \t]*[:=][ \t]*(?:"((?:[^"\\\r\n]|\\.)+)"|'((?:[^'\r\n]|'')+)'|(?=([^\r\n]*\S)))/dg;
const ANCHORED = /: +&[\w-]+ +["']?([^\s{[|>"'].*?)["']?\s*$/d;
const EXAMPLE = /^(secret|password|example|[.…*]+)$|^\$[A-Z_]{4,}(["'\s]|$)/;
// In place of a variable that has no default.
const UNTYPED = "\0";

/** Misspellings count, since a project that is refused for one is shown too. */
export function roleOfKey(key: string): Role {
  if (key === "basic") return "basic";
  return /^(bearer|hmac)$|pasw/i.test(key) || (CREDENTIAL.test(key) && !/url$/i.test(key)) ? "secret" : "text";
}

export function roleOfHeader(name: string): Role {
  return SECRET_NAME.test(name) && !/^idempotency-key$/i.test(name) ? "header" : "text";
}

/** The secrets in a text that has no variables left in it. */
export function spansIn(text: string, role: Role): Span[] {
  const from = (start: number, label = "") => (start < text.length ? [{ start, end: text.length, label }] : []);
  if (role === "secret") return from(0);
  if (role === "basic") return from(text.indexOf(":") + 1, "password");
  if (role === "header" && !text.includes("{{")) return from(/^\w+ +/.exec(text)?.[0].length ?? 0);
  if (text.includes("PRIVATE KEY-----") && text.startsWith("-----")) return from(0);

  const spans: Span[] = [];
  const add = (range: [number, number] | undefined, label: string) => {
    if (range && !/\{\{|\$\{[a-z]/.test(text.slice(...range))) spans.push({ start: range[0], end: range[1], label });
  };
  for (const { 1: found, indices } of text.matchAll(URL_PASSWORD)) {
    // An @ in the path or the query does not end a password that has ended before.
    const length = /^[^/]*(?=@.*\/)/.exec(found)?.[0].length ?? found.length;
    add([indices![1]![0], indices![1]![0] + length], "url password");
  }
  for (const { 1: name, 2: value, indices } of text.includes("/") ? text.matchAll(QUERY_PARAMETER) : [])
    if (SECRET_NAME.test(name) && (value.length >= LENGTH_MIN || roleOfKey(name) === "secret"))
      add(indices![2], `url ${name}`);
  for (const { indices } of /odbc:/i.test(text) ? text.matchAll(new RegExp(ODBC_PASSWORD, "dgi")) : [])
    add(indices![1] ?? indices![2], "url password");
  return spans;
}

/** The secrets that are typed into a text. Of a `${VAR:-default}`, only the default can be one. */
export function typedSpansIn(typed: string, role: Role): Span[] {
  // The text as it reads while no variable is set, and where in the typed one each stretch of that is.
  let plain = "";
  const stretches: { start: number; end: number; shift: number; variable?: string }[] = [];
  const add = (start: number, end: number, variable?: string) => {
    stretches.push({ start: plain.length, end: plain.length + end - start, shift: start - plain.length, variable });
    plain += typed.slice(start, end);
  };
  let done = 0;
  for (const { 0: whole, 1: escape, 2: name, 3: fallback, index } of typed.matchAll(VARIABLE)) {
    if (escape) continue;
    add(done, index);
    done = index + whole.length;
    if (fallback) add(done - 1 - fallback.length, done - 1, name);
    else plain += UNTYPED;
  }
  add(done, typed.length);

  const spans = spansIn(plain, role).flatMap((span) =>
    stretches.flatMap(({ shift, variable, ...stretch }) => {
      const [start, end] = [Math.max(span.start, stretch.start), Math.min(span.end, stretch.end)];
      const whole = start === span.start && end === span.end;
      if (end - start < (whole || variable ? 1 : LENGTH_MIN)) return [];
      return { start: start + shift, end: end + shift, label: whole ? span.label : `${span.label} part` };
    }),
  );
  for (const { start, end, shift, variable = "" } of stretches) {
    // A length of time or a URL may be named after the token that it is about.
    if (!SECRET_NAME.test(variable) || /_(URL|URI|FILE|PATH|TTL|TIMEOUT)$/.test(variable)) continue;
    spans.push({ start: start + shift, end: end + shift, label: variable });
  }
  return spans;
}

/** What looks like a secret in a line that YAML gives no meaning: a comment, or part of a file that is broken. */
export function looseSpansIn(line: string): Span[] {
  const spans = typedSpansIn(line, "text");
  // What an anchor's value is for cannot be told from its line.
  const [start, end] = ANCHORED.exec(line)?.indices?.[1] ?? [0, 0];
  for (const span of typedSpansIn(line.slice(start, end), "secret"))
    spans.push({ start: start + span.start, end: start + span.end, label: "anchor" });
  for (const { 0: whole, 1: key, indices, index } of line.matchAll(KEY_AND_VALUE)) {
    const [start, limit] = indices![2] ?? indices![3] ?? indices![4]!;
    const role = /^(authorization|cookie)$/i.test(key) ? "header" : roleOfKey(key);
    let value = line.slice(start, limit);
    // Not a mapping, a block, a field's type or an expression, nor the name of a variable or a parameter.
    const other = /^(\{\s|[|>][-+]?$|(string|bytes|any)\??(\s|,|$)|(body|headers)\.)/.test(value);
    if (role === "text" || other || /(\$\{|[?&])$/.test(line.slice(0, index))) continue;
    if (start === index + whole.length && line.slice(0, index).includes("{"))
      value = value.replace(/(,\s+[\w-]+:.*|\s+\}.*)$/, "");
    for (const span of typedSpansIn(value, role))
      spans.push({ start: start + span.start, end: start + span.end, label: key });
  }
  return spans.filter((span) => !EXAMPLE.test(line.slice(span.start, span.end)));
}
