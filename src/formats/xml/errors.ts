import { HubError, quote } from "../../message/errors.ts";

/** An element that is open. */
export interface Opened {
  name: string;
  line: number;
}

const ESCAPE_IT = "Write < as &lt; in text and in attributes.";

/** The parser's complaints in users' words. */
const COMPLAINTS: [RegExp, problem: string, remedy?: string][] = [
  [/^text data outside/, "there is text outside the root element", "Check that the input is XML and nothing else."],
  [/^documents may contain/, "there is a second root element", "Put one element around them all, and set records."],
  [/declaration must (be|appear) at the start/, "<?xml ?> is not at the start", "Put each document in its own file."],
  [/^disallowed character in tag name/, "a < does not start a valid tag", ESCAPE_IT],
  [/^disallowed character in (closing tag|attribute name)|^forward-slash|^weird/, "a tag is malformed", ESCAPE_IT],
  [/^disallowed character\.$/, "there is a control character, or a < in an attribute's value", ESCAPE_IT],
  [/^malformed character entity/, "a &#…; stands for a character that XML cannot hold"],
  [/^unquoted attribute/, "an attribute's value is not in straight quotes"],
  [/^attribute without value/, "an attribute has no value"],
  [/^no whitespace between/, "there is no space between two attributes"],
  [/^malformed comment/, "a comment has -- inside it"],
  [/^incorrect syntax/, "<! starts neither a comment, CDATA nor a DOCTYPE"],
  [/^the string "]]>"/, "text holds ]]>", "Write it as ]]&gt;."],
  [/^inappropriately located/, "a DOCTYPE is not before the root element"],
  [/must match|^expected |XML declaration|^value |^whitespace required/, "the <?xml ?> declaration is malformed"],
];

export function syntaxError(problem: string, line: number, column: number, remedy?: string): HubError {
  return new HubError("xml.syntax", `${problem}, at column ${column}`, { line, remedy });
}

/** `closed` is the element that the parser last took as closed. */
export function explain(complaint: string, line: number, column: number, closed: Opened | undefined): HubError {
  if (complaint.startsWith("unexpected close tag") && closed) {
    return syntaxError(`a closing tag does not match <${closed.name}> of line ${closed.line}`, line, column);
  }
  const [, problem, remedy] = COMPLAINTS.find(([pattern]) => pattern.test(complaint)) ?? [];
  return syntaxError(problem ?? complaint.replace(/\.$/, ""), line, column, remedy);
}

export function truncated(line: number, inside: Opened | undefined): HubError {
  const where = inside ? `before <${inside.name}> of line ${inside.line} is closed` : "before the document is complete";
  return new HubError("xml.truncated", `the XML ends ${where}`, {
    line,
    remedy: "It may have been cut off on its way. Ask the sender for it again.",
  });
}

export function countLineBreaks(text: string): number {
  return text.match(/\r\n?|\n/g)?.length ?? 0;
}

// Comments, CDATA and instructions are matched only to be passed over.
const AMPERSANDS =
  /<!--[^]*?(?:-->|$)|<!\[CDATA\[[^]*?(?:]]>|$)|<\?[^]*?(?:\?>|$)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);|#?\w*$)/g;

/**
 * The first bad `&` in `text`, which starts on `line`. The parser takes all up to the next `;` as an entity's name, so
 * its own complaint may come many lines later, or be of something else.
 */
export function badAmpersand(text: string, line: number): HubError | undefined {
  for (const { 0: match, index } of text.matchAll(AMPERSANDS)) {
    if (match !== "&") continue;
    const place = line + countLineBreaks(text.slice(0, index));
    const rest = text.slice(index, index + 40);
    const entity = /^&[\p{L}_][\p{L}\d_.-]*;/u.exec(rest)?.[0];
    if (entity) {
      return new HubError("xml.entity", `the entity ${entity} is not one of XML's own, and no other is expanded`, {
        line: place,
        remedy: "Have the sender write the character itself, or its number, as in &#160;.",
      });
    }
    const problem = `an & stands alone, in ${quote(rest.split(/[<\r\n]/)[0])}`;
    return new HubError("xml.syntax", problem, { line: place, remedy: "Write & as &amp;." });
  }
  return undefined;
}
