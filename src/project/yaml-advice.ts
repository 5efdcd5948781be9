import type { YAMLError } from "yaml";

export interface Advice {
  code: string;
  message: string;
  remedy?: string;
}

const QUOTE = `Quote the whole value, as in  name: '…'  (write a ' inside it twice), or put it on the next line after  name: >-`;

/** For a value that YAML takes apart. `sign` is what it stumbles on. */
export function quoteAdvice(sign: string): Advice {
  return { code: "yaml.quote", message: `YAML misreads ${sign}; quote the value`, remedy: QUOTE };
}

export const CURLY_QUOTES: Advice = {
  code: "yaml.syntax",
  message: "these are curly quotes, as a word processor types them",
  remedy: `Use straight quotes: " or '.`,
};

export const NO_SPACE: Advice = { code: "yaml.syntax", message: "a key needs a colon and a space before its value" };

export const NO_BREAK_SPACE: Advice = {
  code: "yaml.syntax",
  message: "this line has a no-break space, as text copied from a web page does",
  remedy: "Type its spaces again.",
};

const INDENT = "Indent with ordinary spaces, and line up the keys that belong together.";
// A line that YAML refuses, with the likely cause, most telling first.
const CAUSES: [RegExp, Advice][] = [
  [/^[ -]*\t/, { code: "yaml.syntax", message: "YAML does not allow a tab in the indentation", remedy: INDENT }],
  [/^\s*```/, { code: "yaml.syntax", message: "this is a Markdown fence", remedy: "Remove the lines with ```." }],
  [/^[ -]*\u00a0/, NO_BREAK_SPACE],
  [/[“”‘’„]/, CURLY_QUOTES],
  [/(^|[^"'\w/$-])\{\{|^[^"']*\{\{/, quoteAdvice("{{ }} that is not in quotes")],
  [/^[^"'{[]*[{[][^"']*\$\{/, quoteAdvice("${ } inside { } or [ ]")],
  [/ \? .*: /, quoteAdvice("the colon of  a ? b : c")],
  [/(: |- )([!*&@%`]|[>|] \S)/, quoteAdvice("a value that starts with one of ! * & @ % > | `")],
  [
    /: +("[^"]*"|'[^']*'|\[[^\]]*\]) *[^\s,}\]#]/,
    quoteAdvice("a value that starts with a quote or [ and goes on after it"),
  ],
  [/: +[{[].*\w[[(]/, quoteAdvice("[ ], a comma or a colon in a value inside { } or [ ]")],
  [/^[^{[]*?: +[^\s{["'].*: /, quoteAdvice("a colon and a space inside a value")],
];

/** What is wrong with a line that YAML refuses, if the line itself shows it. */
export function causeIn(line: string): Advice | undefined {
  return CAUSES.find(([pattern]) => pattern.test(line))?.[1];
}

/** The parser's own complaint, in plainer words where there are some. */
export function syntaxAdvice(error: YAMLError): Advice {
  const advice = (message: string, remedy?: string) => ({ code: "yaml.syntax", message, remedy });
  switch (error.code) {
    case "MULTIPLE_DOCS":
      return advice("a second YAML document starts here", "Remove the ---, or move what follows to a file of its own.");
    case "BAD_DQ_ESCAPE":
      return advice("a backslash in double quotes starts an escape", "Use single quotes, in which \\ is itself.");
    case "BLOCK_AS_IMPLICIT_KEY":
    case "MULTILINE_IMPLICIT_KEY":
      return advice("a colon or a space after it is missing here, or the next line is indented wrongly", INDENT);
    case "BAD_INDENT":
      return advice(error.message, /^Flow/.test(error.message) ? "Close the { or [ that was opened above." : INDENT);
    default:
      // What the parser quotes could be a secret.
      return advice(error.message.replace(/(?<=\w): .*/s, ""));
  }
}

/** For an expression that does not parse. `commented`: YAML took the rest of its line for a comment. */
export function expressionAdvice(text: string, reason: string, style: { quoted: boolean; commented: boolean }): Advice {
  const count = (pattern: RegExp) => text.match(pattern)?.length ?? 0;
  const cutShort = count(/["'`]/g) % 2 === 1 || count(/[([]/g) > count(/[)\]]/g);
  if (/[“”‘’„]/.test(text)) return CURLY_QUOTES;
  if (style.commented && cutShort) return quoteAdvice("a space and # as the start of a comment");
  const remedy = cutShort
    ? style.quoted
      ? "Close its quotes and brackets."
      : `Close its quotes and brackets. If YAML cut it at a comma: ${QUOTE}`
    : 'An expression is TypeScript, as body.qty > 0 && body.country === "DE". Constant text is written { value: text }.';
  return { code: "expression.syntax", message: `this is not an expression: ${reason}`, remedy };
}
