import { dec, Decimal } from "../../message/decimal.ts";
import { Unwritable } from "../json/values.ts";
import type { FixedOptions } from "./declaration.ts";
import { floatBytes, floatOf } from "./floats.ts";
import type { Leaf } from "./plan.ts";

// No error here quotes its value, which may be sensitive.

interface Scaled {
  negative: boolean;
  /** In units of the last place, with no leading zeros: empty for 0. */
  digits: string;
  scale: number;
}

export function noFit(problem: string, remedy = "Nothing is cut to fit. Shorten it in a map, or widen the field.") {
  return new Unwritable("fixed.no_fit", problem, remedy);
}

/** A number's text with no exponent. */
function plainText(value: unknown): string {
  const numeric = value instanceof Decimal || ["number", "bigint", "string"].includes(typeof value);
  const text = numeric ? String(value).trim() : "";
  if (/^[-+]?(\d+\.?\d*|\.\d+)$/.test(text)) return text;
  if (/^-?\d(\.\d+)?e[-+]?\d{1,3}$/i.test(text)) return dec(text).toFixed();
  throw new Unwritable(
    "fixed.not_number",
    "is not a number, and its field is numeric",
    "Make a number of it in a map.",
  );
}

function scaled(value: unknown, leaf: Leaf): Scaled {
  const text = plainText(value);
  const [whole, fraction = ""] = text.replace(/^[-+]/, "").split(".");
  const scale = leaf.scale ?? (leaf.point ? fraction.length : 0);
  const all = whole + fraction.padEnd(scale, "0");
  const end = Math.max(0, whole.length + scale);
  if (/[1-9]/.test(all.slice(end))) {
    const problem = scale < 0 ? `is not a multiple of ${10 ** -scale}` : `has more than ${scale} decimal places`;
    throw noFit(`${problem}, which its field cannot hold`, `Round it in a map, as with dec(value).round(${scale}).`);
  }
  const digits = all.slice(0, end).replace(/^0+/, "");
  const negative = text[0] === "-" && digits !== "";
  if (negative && !leaf.sign) throw noFit("is negative, and its field has no sign", "Give the field a sign.");
  if (digits.length > (leaf.digits ?? Infinity)) throw tooLarge(digits.length, leaf.digits!);
  return { negative, digits, scale };
}

function tooLarge(digits: number, room: number) {
  return noFit(`has ${digits} digits, and its field holds ${room}`, "Nothing is cut to fit. Widen the field.");
}

/** Fills an edited picture such as `$$,$$9.99-`. */
function edited({ negative, digits }: Scaled, picture: string): string {
  const symbols = picture.replace(/V|CR$|DB$/g, "").split("");
  const floating = /([-+$])[,B]?\1/.exec(picture)?.[1];
  const first = floating === undefined ? -1 : symbols.indexOf(floating);
  const isDigit = (symbol: string, at: number) => /[9Z*]/.test(symbol) || (symbol === floating && at !== first);
  const room = symbols.filter(isDigit).length;
  if (digits.length > room) throw tooLarge(digits.length, room);
  const fill = picture.includes("*") ? "*" : " ";
  if (digits === "" && !picture.includes("9") && fill === " ") return "";
  if (digits === "" && !picture.includes("9")) return picture.replaceAll("V", "").replace(/[^.]/g, fill);
  const signOf = (symbol: string) => (symbol === "$" ? "$" : negative ? "-" : symbol === "+" ? "+" : " ");
  const all = digits.padStart(room, "0").split("");
  const fraction = picture.includes("V") ? picture.indexOf("V") : symbols.length;
  let begun = -1;
  const chars = symbols.map((symbol, at) => {
    const digit = isDigit(symbol, at) ? all.shift()! : undefined;
    const starts = symbol === "9" || symbol === "." || at >= fraction || (digit ?? "0") !== "0";
    if (begun < 0 && starts) begun = at;
    if (digit !== undefined || symbol === "," || at === first) return begun < 0 ? fill : (digit ?? symbol);
    return symbol === "B" ? " " : symbol === "." ? "." : signOf(symbol);
  });
  if (floating) chars[begun - 1] = signOf(floating);
  return chars.join("") + (negative ? (/CR$|DB$/.exec(picture)?.[0] ?? "") : "");
}

function spelled(number: Scaled, { width, point, sign, separate, right, pad = " " }: Leaf): string {
  const { negative, scale } = number;
  const all = number.digits.padStart(scale + (point || scale === 0 ? 1 : 0), "0");
  const digits = point && scale > 0 ? `${all.slice(0, -scale)}.${all.slice(-scale)}` : all;
  const mark = negative ? "-" : separate ? "+" : "";
  if (digits.length + mark.length > width) throw tooLarge(digits.length, width - mark.length);
  const filled = pad === "0" ? digits.padStart(width - mark.length, pad) : digits;
  const text = sign === "trailing" ? filled + mark : mark + filled;
  return right ? text.padStart(width, pad) : text;
}

/** `signed` gives the character for a digit that carries the sign. */
function zoned({ negative, digits, scale }: Scaled, leaf: Leaf, signed: (digit: number, negative: boolean) => string) {
  const { sign, separate, point } = leaf;
  const all = digits.padStart(leaf.digits!, "0");
  const text = point ? `${all.slice(0, -scale)}.${all.slice(-scale)}` : all;
  if (!sign) return text;
  if (separate) return sign === "leading" ? (negative ? "-" : "+") + text : text + (negative ? "-" : "+");
  return sign === "leading"
    ? signed(+text[0], negative) + text.slice(1)
    : text.slice(0, -1) + signed(+text.at(-1)!, negative);
}

function binary({ negative, digits }: Scaled, { width, sign, little }: Leaf): Buffer {
  const value = negative ? -BigInt(digits) : BigInt(digits);
  if ((sign ? BigInt.asIntN(8 * width, value) : BigInt.asUintN(8 * width, value)) !== value) {
    throw noFit(`is too large for ${width} bytes`, "Nothing is cut to fit. Widen the field.");
  }
  const bytes = Buffer.from(
    BigInt.asUintN(8 * width, value)
      .toString(16)
      .padStart(2 * width, "0"),
    "hex",
  );
  return little ? bytes.reverse() : bytes;
}

function float(value: unknown, leaf: Leaf): Buffer {
  const text = plainText(value);
  const bytes = Number.isFinite(+text) ? floatBytes(+text, leaf) : undefined;
  const back = bytes ? floatOf(bytes, leaf) : NaN;
  if (Number.isFinite(back) && dec(back).eq(text.replace(/\.$/, ""))) return bytes!;
  throw noFit(`has more digits than a float of ${leaf.width} bytes holds`, "Round it in a map.");
}

/** A number as its field holds it: bytes, or text that is yet to be encoded. `table` is that of an EBCDIC page. */
export function spell(value: unknown, leaf: Leaf, { signs, decimal }: FixedOptions, table?: string): string | Buffer {
  if (leaf.kind === "float") return float(value, leaf);
  const number = scaled(value, leaf);
  if (leaf.kind === "binary") return binary(number, leaf);
  if (leaf.kind === "packed") {
    const sign = leaf.bare ? "" : number.negative ? "d" : leaf.sign && signs !== "as400" ? "c" : "f";
    return Buffer.from((number.digits + sign).padStart(2 * leaf.width, "0"), "hex");
  }
  if (leaf.blankZero && number.digits === "") return "";
  const signed = (digit: number, negative: boolean) => {
    if (!negative && (signs === "as400" || signs === "ascii")) return String(digit);
    if (table) return table[(negative ? 0xd0 : 0xc0) + digit];
    return (!negative ? "{ABCDEFGHI" : signs === "ascii" ? "pqrstuvwxy" : "}JKLMNOPQR")[digit];
  };
  const text =
    leaf.kind === "zoned"
      ? zoned(number, leaf, signed)
      : leaf.picture
        ? edited(number, leaf.picture)
        : spelled(number, leaf);
  return decimal === "," ? text.replace(/[.,]/g, (mark) => (mark === "." ? "," : ".")) : text;
}
