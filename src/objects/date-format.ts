const TOKEN = /YYYY|YY|MMMM?|MM?|DD?|HH?|hh?|mm|ss|S+|A|Z/g;
const MONTHS = "january february march april may june july august september october november december".split(" ");

export const ZONE = String.raw`Z|UTC|GMT|[+-]\d\d(?::?\d\d)?`;
/** A time of day, with the groups that a format's own tokens would give. */
export const TIME =
  String.raw`(?:T|,? +)(?<H>\d\d?):(?<m>\d\d)(?::(?<s>\d\d)(?:[.,](?<S>\d+))?)?` +
  String.raw`(?: *(?<A>[AP]M))?(?: *(?<Z>${ZONE}))?`;

/** What each token matched, by its letter. */
export type DateParts = Partial<Record<"Y" | "M" | "D" | "H" | "m" | "s" | "S" | "A" | "Z", string>>;

export function monthName(month: number): string {
  return MONTHS[month - 1].replace(/^./, (first) => first.toUpperCase());
}

/** The month that digits or an English name stand for; 0 if none. */
export function monthOf(text: string): number {
  return Number(text) || (text.length < 3 ? 0 : MONTHS.findIndex((name) => name.startsWith(text.toLowerCase())) + 1);
}

const letterOf = (token: string) => (token[0] === "h" ? "H" : token[0]);

/** What is wrong with a spelling such as `DD.MM.YYYY`, if anything. */
export function dateFormatFault(format: string): string | undefined {
  const letters = (format.match(TOKEN) ?? []).map(letterOf);
  const order = letters.join("");
  const usable =
    /^[^a-z]*$/i.test(format.replace(TOKEN, "").replace("T", "")) &&
    new Set(letters).size === letters.length &&
    ["Y", "M", "D"].every((letter) => letters.includes(letter)) &&
    (letters.includes("H") || !/[msSAZ]/.test(order));
  if (!usable) {
    return `"${format}" is not a date format: it needs each of YYYY, MM and DD once, and may have HH, mm, ss, SSS, A and Z`;
  }
  if (/^YYYY-DD?-M/.test(format)) return `"${format}" cannot be told from ISO 8601, which is always read`;
  return undefined;
}

const patterns = new Map<string, RegExp>();

/** Matches dates of this format, with `DateParts` as its groups. A time may follow a format that has none. */
export function datePattern(format: string): RegExp {
  let pattern = patterns.get(format);
  if (pattern) return pattern;
  const source = format.replace(/[^\w]/g, "\\$&").replace(TOKEN, (token, at: number, all: string) => {
    // A leading zero may be missing only where a sign says where the number ends.
    const packed = /[YMDHhms]/.test((all[at - 1] ?? "") + (all[at + token.length] ?? ""));
    const digits = packed && token.length === 2 ? "\\d\\d" : "\\d\\d?";
    const special = { YYYY: "\\d{4}", YY: "\\d\\d", MMM: "[a-z]+", MMMM: "[a-z]+", A: "[AP]M", Z: ZONE }[token];
    return `(?<${letterOf(token)}>${special ?? (token[0] === "S" ? "\\d+" : digits)})`;
  });
  patterns.set(format, (pattern = new RegExp(`^${source}${/h/i.test(format) ? "" : `(?:${TIME})?`}$`, "i")));
  return pattern;
}

/** Spells an ISO 8601 date or datetime in a format. What the format has no token for follows as it was. */
export function formatDate(iso: string, format: string): string {
  const parts = /^(\d{4})-(\d\d)-(\d\d)(?:T((\d\d):(\d\d):(\d\d)(?:\.(\d+))?(.*)))?$/.exec(iso);
  if (!parts) return iso;
  const [, Y, M, D, time, H = "00", m = "00", s = "00", S = "", Z = ""] = parts;
  const h = String(Number(H) % 12 || 12).padStart(2, "0");
  const padded: Record<string, string> = { Y, M, D, H, h, m, s };
  const text = format.replace(TOKEN, (token) => {
    if (token === "Z") return Z;
    if (token === "A") return Number(H) < 12 ? "AM" : "PM";
    if (token[0] === "S") return S.padEnd(token.length, "0");
    if (token.startsWith("MMM")) return monthName(Number(M)).slice(0, token === "MMM" ? 3 : undefined);
    return token.length === 1 ? String(Number(padded[token])) : padded[token[0]].slice(-token.length);
  });
  return time && !/h/i.test(format) ? `${text} ${time}` : text;
}
