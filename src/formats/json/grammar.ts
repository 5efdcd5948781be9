/** JSON's grammar as a table from a state and a byte to the next state, or to an action where a table cannot tell. */

// Between tokens. Each is named for what may come next.
export const DOCUMENT = 0;
export const VALUE = 1;
export const FIRST_ITEM = 2;
export const FIRST_NAME = 3;
export const NAME = 4;
export const COLON = 5;
export const NEXT_ITEM = 6;
export const NEXT_FIELD = 7;
// Inside a token.
export const STRING = 8;
const ESCAPE = 9;
const HEX = 10; // and the three after it
const MINUS = 14;
const ZERO = 15;
const WHOLE = 16;
const POINT = 17;
const FRACTION = 18;
const E = 19;
const E_SIGN = 20;
const EXPONENT = 21;
const WORD = 22; // and one for each letter of true, false and null but their first

export const START_VALUE = 32;
export const START_NAME = 33;
export const END_TOKEN = 34;
/** A number shows its end only by the byte after it. */
export const PAST_NUMBER = 35;
export const CLOSE = 36;
export const LINE_BREAK = 37;
export const WRONG = 38;

export const TABLE = new Uint8Array(START_VALUE << 8).fill(WRONG);
/** The state that the first byte of a value leads to. */
export const STARTS = new Uint8Array(256);

function on(states: number[], chars: string, next: number): void {
  for (const state of states) for (const char of chars) TABLE[(state << 8) | char.charCodeAt(0)] = next;
}

function start(chars: string, next: number): void {
  on([DOCUMENT, VALUE, FIRST_ITEM], chars, START_VALUE);
  for (const char of chars) STARTS[char.charCodeAt(0)] = next;
}

for (let state = DOCUMENT; state < STRING; state++) {
  on([state], " \t", state);
  on([state], "\r\n", LINE_BREAK);
}

start("[", FIRST_ITEM);
on([NEXT_ITEM], ",", VALUE);
on([FIRST_ITEM, NEXT_ITEM], "]", CLOSE);

start("{", FIRST_NAME);
on([FIRST_NAME, NAME], '"', START_NAME);
on([COLON], ":", VALUE);
on([NEXT_FIELD], ",", NAME);
on([FIRST_NAME, NEXT_FIELD], "}", CLOSE);

start('"', STRING);
TABLE.fill(STRING, (STRING << 8) + 32, (STRING + 1) << 8);
on([STRING], '"', END_TOKEN);
on([STRING], "\\", ESCAPE);
on([ESCAPE], '"\\/bfnrt', STRING);
on([ESCAPE], "u", HEX);
for (let digit = 0; digit < 4; digit++)
  on([HEX + digit], "0123456789abcdefABCDEF", digit < 3 ? HEX + digit + 1 : STRING);

start("-", MINUS);
start("0", ZERO);
start("123456789", WHOLE);
for (const state of [ZERO, WHOLE, FRACTION, EXPONENT]) TABLE.fill(PAST_NUMBER, state << 8, (state + 1) << 8);
on([MINUS], "0", ZERO);
on([MINUS], "123456789", WHOLE);
on([ZERO], "0123456789", WRONG);
on([WHOLE], "0123456789", WHOLE);
on([ZERO, WHOLE], ".", POINT);
on([POINT, FRACTION], "0123456789", FRACTION);
on([ZERO, WHOLE, FRACTION], "eE", E);
on([E], "+-", E_SIGN);
on([E, E_SIGN, EXPONENT], "0123456789", EXPONENT);

let letter = WORD;
for (const word of ["true", "false", "null"]) {
  start(word[0], letter);
  for (let at = 1; at < word.length; at++, letter++)
    on([letter], word[at], at < word.length - 1 ? letter + 1 : END_TOKEN);
}

const EXPECTED = [
  "the start of a JSON document",
  "a value",
  "a value or ]",
  "a field name in double quotes or }",
  "a field name in double quotes",
  "a colon",
  "a comma or ]",
  "a comma or }",
];
const VALUES = "A value is text in double quotes, a number, true, false, null, [ ] or { }.";

/** Says why `char` cannot come in `state`, and where that is known, what to do. */
export function diagnose(state: number, char: string): [problem: string, remedy?: string] {
  const code = char.codePointAt(0)!;
  const shown = /[\p{C}\p{Z}]/u.test(char) ? `U+${code.toString(16).toUpperCase().padStart(4, "0")}` : char;
  if (state === STRING) {
    if (char === "\n" || char === "\r")
      return ["the line ends inside text", "Close the quote, or write the break as \\n."];
    return [`text holds the control character ${shown}`, `Write it as ${JSON.stringify(char).slice(1, -1)}.`];
  }
  if (state === ESCAPE) return [`a backslash is followed by ${shown}`, "Write a backslash itself as \\\\."];
  if (state === ZERO) return ["a number starts with 0", "To keep leading zeros, put the value in double quotes."];
  if (state >= WORD) return ["a word is not in double quotes", VALUES];
  if (state >= MINUS) return [`a number lacks a digit before ${shown}`];
  if (state >= HEX) return ["\\u is not followed by four hexadecimal digits", "Write a backslash itself as \\\\."];

  const problem = `found ${shown} where ${EXPECTED[state]} should be`;
  if (char === "/" || char === "#") return [problem, "JSON has no comments. Remove them."];
  if ("'“”‘’".includes(char)) return [problem, 'JSON takes only straight double quotes (").'];
  if (char === "\0") return [problem, "If this is UTF-16 without a byte order mark, set encoding: utf-16le."];
  if (state === DOCUMENT) {
    if (char === ",") return [problem, "Put [ ] around a list of records, or leave out the commas between them."];
    return [problem, char === "<" ? "This looks like XML or HTML." : "Check that the input is JSON and nothing else."];
  }
  if ((state === VALUE && char === "]") || (state === NAME && char === "}")) {
    return [problem, "JSON allows no comma after the last item or field."];
  }
  if (state !== VALUE && state !== FIRST_ITEM) return [problem];
  return [problem, "NI".includes(char) ? "JSON has no NaN, None or Infinity. Send null." : VALUES];
}
