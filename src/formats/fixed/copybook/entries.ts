import { quote } from "../../../message/errors.ts";
import { badCopybook, sentencesOf, unsupported, type Word } from "./words.ts";

export type Usage = "display" | "binary" | "native" | "compact" | "packed" | "bare" | "float" | "double";

/** One data description, as it was written. */
export interface Entry {
  level: number;
  /** Empty for FILLER. */
  name: string;
  line: number;
  picture?: string;
  usage?: Usage;
  sign?: { at: "leading" | "trailing"; separate: boolean };
  redefines?: string;
  /** `depending` is a name and then those that qualify it. */
  occurs?: { min?: number; max: number; depending?: string[] };
  sync?: boolean;
  right?: boolean;
  blankZero?: boolean;
  /** Of its VALUE clause. Undefined stands for one that is no plain text or number. */
  values: (string | undefined)[];
  /** What its VALUE repeats to fill it, as `ALL "-"` and ZEROS do. */
  fill?: string;
  conditions: Entry[];
  children: Entry[];
  parent?: Entry;
}

const USAGES = new Map(
  Object.entries<Usage>({
    DISPLAY: "display",
    BINARY: "binary",
    COMP: "binary",
    "COMP-0": "binary",
    "COMP-4": "binary",
    "COMP-5": "native",
    "COMP-X": "compact",
    "COMP-3": "packed",
    "PACKED-DECIMAL": "packed",
    "COMP-6": "bare",
    "COMP-1": "float",
    "COMP-2": "double",
  }),
);
const REFUSED =
  /^(COMP-\w+|BINARY-(CHAR|SHORT|LONG|DOUBLE)|FLOAT-(SHORT|LONG|EXTENDED)|(PROCEDURE-|FUNCTION-)?POINTER|INDEX|NATIONAL|DISPLAY-1|UTF-8|OBJECT|GROUP-USAGE|TYPEDEF|LIKE|UNBOUNDED|DYNAMIC)$/;
const CLAUSES =
  /^(PIC(TURE)?|USAGE|REDEFINES|OCCURS|DEPENDING|ASCENDING|DESCENDING|INDEXED|SIGN|LEADING|TRAILING|SYNC(HRONIZED)?|JUST(IFIED)?|BLANK|VALUES?|GLOBAL|EXTERNAL|VOLATILE|IS)$/;
const RANGE_MAX = 1000;

class Sentence {
  private readonly words: Word[];
  private at = 0;

  constructor(words: Word[]) {
    this.words = words;
  }

  get line(): number {
    return (this.words[this.at] ?? this.words.at(-1)).line;
  }

  /** The next word as a keyword; empty at the end. */
  get next(): string {
    const word = this.words.at(this.at);
    return word?.literal ? quote(word.text) : (word?.text.toUpperCase().replace("COMPUTATIONAL", "COMP") ?? "");
  }

  /** The text in quotes that follows the next word. */
  get literalAfter(): string | undefined {
    const word = this.words.at(this.at + 1);
    return word?.literal ? word.text : undefined;
  }

  get atClause(): boolean {
    const { next } = this;
    return next === "" || CLAUSES.test(next) || USAGES.has(next) || REFUSED.test(next);
  }

  /** Passes the next word if it is one of these. */
  accept(...words: string[]): boolean {
    return words.includes(this.next) && ++this.at > 0;
  }

  take(wanted: string): Word {
    if (this.at < this.words.length) return this.words[this.at++];
    throw badCopybook(this.line, `${wanted} is missing`);
  }

  count(): number {
    if (this.next === "UNBOUNDED") throw unsupported(this.line, "UNBOUNDED", "Give the most that there may be.");
    if (!/^\d{1,9}$/.test(this.next)) throw badCopybook(this.line, "OCCURS needs a number");
    return Number(this.take("a number").text);
  }
}

function valueOf(words: Sentence): string | undefined {
  const repeated = words.accept("ALL");
  const { text, literal, line } = words.take("a value");
  // Otherwise a missing period would make values of the next entry, and its bytes would be left out.
  if (
    !literal &&
    !/^([+-]?[\d.,]+(E[+-]?\d+)?|[XNZG]?["'].*|(ZERO|ZEROE|SPACE|QUOTE|NULL|(LOW|HIGH)-VALUE)S?)$/i.test(text)
  ) {
    throw badCopybook(line, `${text} is not a value`, "The entry before it may lack its period.");
  }
  if (repeated) return undefined;
  if (literal || /^[+-]?\d*[.,]?\d+$/.test(text)) return literal ? text : text.replace(",", ".");
  return /^ZERO(E?S)?$/i.test(text) ? "0" : /^SPACES?$/i.test(text) ? "" : undefined;
}

/** The values from one to another, if they are few and can be counted. */
function rangeOf(from = "?", to = "??"): (string | undefined)[] {
  const digits = /^\d+$/.test(from + to);
  if (!digits && from.length + to.length !== 2) return [undefined];
  const [first, last] = [from, to].map((end) => (digits ? Number(end) : end.charCodeAt(0)));
  if (last - first > RANGE_MAX) return [undefined];
  const spell = (at: number) => (digits ? String(at).padStart(from.length, "0") : String.fromCharCode(at));
  return Array.from({ length: last - first + 1 }, (_, at) => spell(first + at));
}

function readValues(words: Sentence, entry: Entry): void {
  words.accept("IS", "ARE");
  const [, figure = ""] = /^(ZERO|LOW-VALUE)/.exec(words.next) ?? [];
  entry.fill = words.next === "ALL" ? words.literalAfter : { ZERO: "0", "LOW-VALUE": "\0" }[figure];
  do {
    const value = valueOf(words);
    entry.values.push(...(words.accept("THRU", "THROUGH") ? rangeOf(value, valueOf(words)) : [value]));
  } while (entry.level === 88 && !words.atClause && !["WHEN", "FALSE"].includes(words.next));
  while (words.accept("WHEN", "SET", "TO"));
  if (!words.accept("FALSE")) return;
  words.accept("IS");
  valueOf(words);
}

function readClause(words: Sentence, entry: Entry): void {
  const { line } = words;
  if (words.accept("USAGE", "SIGN")) words.accept("IS");
  const keyword = words.next;
  words.take("a usage or a sign");
  if (USAGES.has(keyword)) entry.usage = USAGES.get(keyword);
  else if (REFUSED.test(keyword)) {
    throw unsupported(line, keyword, "If the field is not needed, declare a FILLER PIC X of its size in its place.");
  } else if (keyword === "PIC" || keyword === "PICTURE") {
    if (entry.picture) throw badCopybook(line, `${entry.name} has two pictures`, "A period may be missing above.");
    words.accept("IS");
    entry.picture = words.take("the picture").text.toUpperCase();
    // As in PIC X (10).
    if (words.next.startsWith("(")) entry.picture += words.take("").text.toUpperCase();
  } else if (keyword === "REDEFINES") entry.redefines = words.take("the name after REDEFINES").text;
  else if (keyword === "OCCURS") {
    const first = words.count();
    entry.occurs = words.accept("TO") ? { min: first, max: words.count() } : { max: first };
    words.accept("TIMES");
  } else if (keyword === "DEPENDING" && entry.occurs) {
    words.accept("ON");
    entry.occurs.depending = [];
    do entry.occurs.depending.push(words.take("the name after DEPENDING ON").text);
    while (words.accept("OF", "IN"));
  } else if (["ASCENDING", "DESCENDING", "INDEXED"].includes(keyword)) {
    while (words.accept("KEY", "IS", "BY"));
    while (!words.atClause && !/^\d+$/.test(words.next)) words.take("");
  } else if (keyword === "LEADING" || keyword === "TRAILING") {
    entry.sign = { at: keyword === "LEADING" ? "leading" : "trailing", separate: words.accept("SEPARATE") };
    words.accept("CHARACTER");
  } else if (/^SYNC(HRONIZED)?$/.test(keyword)) {
    entry.sync = true;
    words.accept("LEFT", "RIGHT");
  } else if (/^JUST(IFIED)?$/.test(keyword)) {
    entry.right = true;
    words.accept("RIGHT");
  } else if (keyword === "BLANK") {
    words.accept("WHEN");
    entry.blankZero = words.accept("ZERO", "ZEROS", "ZEROES");
  } else if (keyword === "VALUE" || keyword === "VALUES") readValues(words, entry);
  else if (!["IS", "GLOBAL", "EXTERNAL", "VOLATILE"].includes(keyword)) {
    const remedy = /^\d\d?$/.test(keyword) ? "The entry before it may lack its period." : undefined;
    throw badCopybook(line, `${keyword} is not understood in the entry of ${entry.name || "FILLER"}`, remedy);
  }
}

function entryOf(words: Sentence): Entry {
  const { line, next } = words;
  if (["COPY", "REPLACE", "EXEC"].includes(next))
    throw unsupported(line, next, "Put the text that it gives in its place.");
  if (!/^(0?[1-9]|[1-4]\d|66|77|88)$/.test(next)) {
    const remedy = "A copybook holds only data descriptions. With sequence numbers, code starts in column 8.";
    throw badCopybook(line, `an entry must start with a level number, not with ${next}`, remedy);
  }
  const level = Number(words.take("").text);
  const name = words.atClause || words.accept("FILLER") ? "" : words.take("").text;
  const entry: Entry = { level: level === 77 ? 1 : level, name, line, values: [], conditions: [], children: [] };
  // RENAMES gives bytes a second name, and takes none.
  while (level !== 66 && words.next) readClause(words, entry);
  return entry;
}

/** The copybook's records. Entries that have no level 01 above them make one, with no name. */
export function recordsOf(content: Buffer): Entry[] {
  const records: Entry[] = [];
  let last: Entry | undefined;
  for (const words of sentencesOf(content)) {
    // A file's description says nothing of its record's bytes.
    if (/^[FS]D$/i.test(words[0].text)) continue;
    const entry = entryOf(new Sentence(words));
    if (entry.level === 88) last?.conditions.push(entry);
    if (entry.level > 49) continue;
    if (entry.level === 1) records.push(entry);
    else {
      if (!last)
        records.push((last = { level: 1, name: "", line: entry.line, values: [], conditions: [], children: [] }));
      let parent = last;
      while (parent.level >= entry.level) parent = parent.parent!;
      if (parent.picture) throw badCopybook(entry.line, `${entry.name} lies in ${parent.name}, which has a picture`);
      parent.children.push(Object.assign(entry, { parent }));
    }
    last = entry;
  }
  if (records.length === 0) throw badCopybook(1, "the copybook describes no record");
  return records;
}
