import { isEbcdic } from "../../ebcdic.ts";
import { encodingName } from "../../encoding.ts";
import type { FixedOptions } from "../declaration.ts";
import type { Leaf } from "../plan.ts";
import type { Entry } from "./entries.ts";
import { badCopybook, unsupported } from "./words.ts";

const DIGITS_MAX = 38;

/** A clause that a group has holds for all that is in it. */
export function inherited<Key extends "usage" | "sign" | "sync">(entry: Entry | undefined, key: Key): Entry[Key] {
  return entry && (entry[key] ?? inherited(entry.parent, key));
}

/** A COBOL name as a field's name, which an expression can use: `CUST-ID` is `CUST_ID`. */
export function fieldName(name: string): string {
  return name.replace(/[^\p{L}\p{N}]+/gu, "_").replace(/^_|_$/g, "");
}

const countOf = (symbols: string, pattern: RegExp) => symbols.match(pattern)?.length ?? 0;

function symbolsOf({ picture, name, line }: Entry): string {
  if (picture === undefined) throw badCopybook(line, `${name || "FILLER"} has neither a picture nor items under it`);
  const symbols = picture.replace(/(.)\(0*([1-9]\d{0,7})\)/g, (_, symbol: string, count) => symbol.repeat(+count));
  const refused = /[NGUE]/.exec(symbols);
  if (refused) throw unsupported(line, `the picture symbol ${refused[0]} of ${name}`, "Declare its bytes as PIC X.");
  if (/^[-+$*.,/0ABPSVXZ9]+(CR|DB)?$/.test(symbols) && !/.S|V.*V|[AX].*[SVP]|[SVP].*[AX]/.test(symbols)) return symbols;
  throw badCopybook(line, `${picture} is not a picture`);
}

function binaryWidth(digits: number, signed: boolean, compact: boolean): number {
  if (!compact && digits <= 18) return digits <= 4 ? 2 : digits <= 9 ? 4 : 8;
  return Math.ceil((digits * Math.log2(10) + Number(signed || !compact)) / 8);
}

/** The field that an elementary item is. */
export function leafOf(entry: Entry, options: FixedOptions): Leaf {
  const { line, blankZero } = entry;
  const usage = inherited(entry, "usage") ?? "display";
  const name = fieldName(entry.name);
  const [value] = entry.values;
  const little = options.endian === "little" || undefined;
  if (usage === "float" || usage === "double") {
    const hex = (options.floats ?? (isEbcdic(encodingName(options.encoding)!) ? "ibm" : "ieee")) === "ibm";
    return { kind: "float", name, width: usage === "float" ? 4 : 8, hex, little: hex ? undefined : little, value };
  }
  let symbols = symbolsOf(entry);
  if (/^X+$/.test(symbols) && (usage === "compact" || usage === "native")) {
    return { kind: "binary", name, width: symbols.length, little: usage === "native" && little, value };
  }
  // DECIMAL-POINT IS COMMA.
  if (options.decimal === ",") symbols = symbols.replace(/[.,]/g, (mark) => (mark === "." ? "," : "."));
  const plain = /^S?(V?P*9+|9+P*V?|9*V9+)$/.test(symbols);
  if (!plain && usage !== "display")
    throw badCopybook(line, `${entry.name} is computational, so it needs a picture of 9s`);
  const width = symbols.replace(/[SVP]/g, "").length;
  // Dates and account numbers, as 99/99/9999 or 999B999, are not amounts.
  if (/[AX/0]|[9Z]B+[9Z]|9[-+]9|\..*\./.test(symbols)) {
    return { kind: "text", name, width, right: entry.right, value: entry.fill ? "".padEnd(width, entry.fill) : value };
  }
  const fraction = /[V.](.*)/.exec(symbols)?.[1] ?? "";
  const pointed = /^S9*\.9+$/.test(symbols);
  if (!plain && !pointed) {
    if (/[SP]/.test(symbols)) throw unsupported(line, `the picture ${entry.picture}`);
    const scale = countOf(fraction.replace(/(?<=[9Z*]|^)[-+]$/, ""), /[9Z*$+-]/g);
    const sign = /[-+]|CR|DB/.test(symbols) ? "leading" : undefined;
    return {
      kind: "spelled",
      name,
      width,
      scale,
      sign,
      point: symbols.includes("."),
      picture: symbols,
      blankZero,
      value,
    };
  }
  const digits = countOf(symbols, /9/g);
  if (digits > DIGITS_MAX) throw badCopybook(line, `${entry.name} has more than ${DIGITS_MAX} digits`);
  const shift = countOf(symbols, /P/g);
  const scale = shift === 0 ? fraction.length : /P9/.test(symbols) ? shift + digits : -shift;
  const signed = symbols.startsWith("S");
  const number = { name, digits, scale, sign: signed ? ("trailing" as const) : undefined, value };
  if (usage === "display") {
    const sign = signed ? inherited(entry, "sign") : entry.sign;
    const separate = sign?.separate || undefined;
    const placed = { sign: sign?.at ?? number.sign, separate, point: pointed || undefined, blankZero };
    return { kind: "zoned", ...number, ...placed, width: width + (separate ? 1 : 0) };
  }
  if (usage === "bare" && !signed) return { kind: "packed", ...number, width: Math.ceil(digits / 2), bare: true };
  if (usage === "packed" || usage === "bare") return { kind: "packed", ...number, width: (digits >> 1) + 1 };
  const size = binaryWidth(digits, signed, usage === "compact");
  if (usage === "binary") return { kind: "binary", ...number, width: size };
  // These may use all their bits, whatever the picture says.
  return { kind: "binary", ...number, digits: undefined, width: size, little: usage === "native" && little };
}
