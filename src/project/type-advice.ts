import type { Subject } from "../steps/compiler/code.ts";
import { didYouMean } from "../message/nearest.ts";
import type { Release } from "../engine/release.ts";
import type { Advice } from "./yaml-advice.ts";

export interface Diagnostic {
  /** TypeScript's number for it. */
  code: number;
  /** Its first line is the complaint, and the others are the reasons. */
  text: string;
}

const DECIMAL_REMEDY =
  "Use .plus(), .minus(), .times(), .div(), .eq(), .gt(), .gte(), .lt() or .lte(); .toFixed(2) for text; .toNumber() to round.";
const ABSENT_REMEDY = "Guard it with ?. or give a fallback with ??, or give the field a default.";
const MISMATCHES = [2322, 2345, 2353, 2559, 2739, 2740, 2741];
const WORDS: Record<string, string> = {
  string: "text",
  number: "a number",
  boolean: "true or false",
  true: "true",
  false: "false",
  Decimal: "a decimal",
  null: "null",
};

/** A type as TypeScript prints it, in a user's words. */
function inWords(printed: string): string {
  const type = printed.replace(/ \| (null|undefined)\b/g, "");
  if (Object.hasOwn(WORDS, type)) return WORDS[type];
  if (/^["`]/.test(type)) return "text";
  if (/^-?\d/.test(type)) return "a number";
  if (type.endsWith("[]")) return "a list";
  return type.startsWith("{") ? "a set of fields" : type;
}

function withoutGeneratedNames(text: string, { objects }: Release): string {
  const names = Object.keys(objects);
  return text
    .replace(
      /\$(?:Object(\d+)|Input(\d+)<\w+>)/g,
      (_, object?: string, input?: string) => names[Number(object ?? input)],
    )
    .replace(/import\("[^"]*"[^)]*\)\./g, "")
    .replace(/\$(?=Decimal|Message)/g, "");
}

/** Words a complaint for the project's author. `subject` is absent for one about the project's own TypeScript files. */
export function typeAdvice(diagnostic: Diagnostic, release: Release, subject?: Subject, ofResult = false): Advice {
  const text = withoutGeneratedNames(diagnostic.text, release);
  const [first, ...reasons] = text.split("\n").map((line) => line.trim());
  const quoted = Array.from(first.matchAll(/'(.*?)'(?=[ .,?]|$)/g), (match) => match[1]);
  const { code } = diagnostic;
  const advice = (name: string, message: string, remedy?: string) => ({ code: `type.${name}`, message, remedy });

  const decimal = /\$NoDecimal<"(.*?)">/.exec(text)?.[1];
  if (decimal)
    return advice("decimal", `${decimal} is a decimal, which an operator cannot work on exactly`, DECIMAL_REMEDY);
  const absent = /\$Present<"(.*?)">/.exec(text)?.[1] ?? (code >= 18047 && code <= 18049 ? quoted[0] : undefined);
  if (absent || (code >= 2531 && code <= 2533))
    return advice("absent", `${absent ?? "a value"} may be absent`, ABSENT_REMEDY);
  if (text.includes("$NoPromise")) {
    return advice("promise", "the result is a promise, and an expression cannot wait", "Do that in a code step.");
  }
  const picky = /CannotTake<"(.*?)">/.exec(text)?.[1];
  if (picky) {
    const remedy = `As an undo, give it one: undo: { flow: "${picky}", body: (answer) => ({ … }) }.`;
    return advice("mismatch", `flow ${picky} needs another body than this call's`, remedy);
  }
  if (!subject && code === 2304 && /^(defineProcess|dec|list|Decimal)$/.test(quoted[0]))
    return advice("unknown_name", `unknown name "${quoted[0]}"`, `Add  import { ${quoted[0]} } from "crossdock";`);
  if (code === 2339 && quoted[1].startsWith("ProcessHub<"))
    return advice(
      "unknown_field",
      `hub has no "${quoted[0]}"`,
      "It has call, waitFor, next, sleep, publish, start, child, id and key.",
    );
  if (code === 2339 && quoted[1].startsWith("Promise<"))
    return advice("promise", `a promise has no "${quoted[0]}"`, "Put await before what gives it.");
  if (text.includes("$NoProcess"))
    return advice("mismatch", "its file's default export is no function", "Wrap the function in defineProcess.");
  if (text.includes("$NoFunction"))
    return advice("function", "the result is a function", "Call it: add () after its name.");
  if (text.includes("$OneValue")) return advice("mismatch", `the value is ${inWords(quoted[0])}, not text or a number`);
  const table = /\$NoLookup<"(.*?)">/.exec(text)?.[1];
  if (table !== undefined) {
    return advice("unknown_lookup", `unknown lookup "${table}"${didYouMean(table, Object.keys(release.lookups))}`);
  }
  if ((code === 2365 || code === 2367) && /\bDecimal\b/.test(first)) {
    return advice("decimal", "an operator cannot work on a decimal exactly", DECIMAL_REMEDY);
  }
  if (code === 2362 || code === 2363) {
    const remedy = `Give the field a numeric type. For a decimal: ${DECIMAL_REMEDY.replace("Use", "use")}`;
    return advice(
      "mismatch",
      `what is ${code === 2362 ? "left" : "right"} of the operator is not a plain number`,
      remedy,
    );
  }
  if (code === 2367) {
    return advice("mismatch", `this compares ${inWords(quoted[0])} with ${inWords(quoted[1])}, which are never equal`);
  }
  if (code === 2339 || code === 2551) return missingProperty(quoted, release);
  if (subject && [2304, 2552, 2693].includes(code)) {
    const [name] = quoted;
    const known = ["body", "headers", "lookup", ...quoted].filter((other) => other !== name);
    const remedy = `A field is read as body.${name}, and constant text is written { value: ${name} }.`;
    return advice("unknown_name", `unknown name "${name}"${didYouMean(name, known)}`, remedy);
  }
  if (subject?.expects && MISMATCHES.includes(code) && (ofResult || code !== 2345)) {
    return mismatch(first, reasons, subject.expects, ofResult && reasons.length < 2);
  }
  const lacking = lackingIn(reasons.at(-1) ?? first);
  if (lacking && !subject) return advice("mismatch", `the value lacks ${lacking}`);
  if (!subject && code === 2345 && quoted[0] === "number" && quoted[1] === "string | Date")
    return advice("mismatch", "a time to wait needs its unit", 'Write it as "250ms", "10s", "5m", "2h" or "7d".');
  const remedy = /'Decimal\b.*'number/.test(first) ? DECIMAL_REMEDY : undefined;
  return advice("error", [first, ...reasons.slice(-1)].join(" "), remedy);
}

function missingProperty([name, type, guess]: string[], { objects }: Release): Advice {
  const code = "type.unknown_field";
  const suggestion = guess === undefined ? "" : `; did you mean "${guess}"?`;
  if (Object.hasOwn(objects, type) || type.startsWith("{")) {
    const fields =
      objects[type]?.fields.map((field) => field.name) ?? Array.from(type.matchAll(/(\w+)\??:/g), (match) => match[1]);
    const message = `${Object.hasOwn(objects, type) ? `${type} has` : "there is"} no field "${name}"`;
    const remedy = `Its fields are ${fields.slice(0, 30).join(", ")}. One that is not declared is read as ["${name}"].`;
    return { code, message: message + (didYouMean(name, fields) || suggestion), remedy };
  }
  const remedy =
    type === "number" || type === "string" ? "For exact arithmetic, make a decimal of it: dec(value)." : undefined;
  const arithmetic = /^(plus|minus|times|div|round|eq|gte?|lte?|toFixed)$/.test(name);
  return { code, message: `${inWords(type)} has no "${name}"${suggestion}`, remedy: arithmetic ? remedy : undefined };
}

function lackingIn(line: string): string | undefined {
  const [, one, many] =
    /^Property '(.*?)' is missing|is missing the following properties from type '.*': (.*)/.exec(line) ?? [];
  return (one ?? many)?.replaceAll('"', "");
}

function mismatch(first: string, reasons: string[], expects: string, whole: boolean): Advice {
  const code = "type.mismatch";
  const lines = [first, ...reasons];
  const last = lines.at(-1)!;
  const lacking = lackingIn(last);
  if (lacking) return { code, message: `the value lacks ${lacking}, but ${expects}` };
  const [, wrong] = /^(?:Argument of type|Type) '(.*?)' (?:is not|has no)/.exec(last) ?? [];
  if (wrong === undefined) return { code, message: `${expects}: ${last}` };
  const field = lines.map((line) => /ypes of (?:property )?'"?(.*?)"?'/.exec(line)?.[1]).findLast(Boolean);
  const value = field === undefined ? (whole ? "the value" : "a part of the value") : `its field ${field}`;
  if (wrong === "undefined" || wrong === "null") {
    return {
      code: "type.absent",
      message: `${value} may be absent, but ${expects}, and required`,
      remedy: ABSENT_REMEDY,
    };
  }
  const remedy = wrong === "string" ? "Where the text is a number, convert it: dec(text) or Number(text)." : undefined;
  return {
    code,
    message: `${value} is ${inWords(wrong)}, but ${expects}`,
    remedy: wrong === "Decimal" ? DECIMAL_REMEDY : remedy,
  };
}
