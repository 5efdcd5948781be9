import { Decimal } from "../../message/decimal.ts";
import { isFields } from "../../message/message.ts";
import { isNumeral } from "../../objects/numbers.ts";
import { parseJson, type Declared } from "./parse.ts";

const ITEMS_SEEN = 20;
const TOKEN = /"(?:[^"\\]+|\\.)*"|-?\d[\d.eE+-]*/g;

/**
 * Reads JSON that takes the place of a body. JSON cannot say that 7.00 is a decimal, and later steps rely on it, so each
 * value gets the type that the original had in its place.
 */
export function parseRepair(json: string, original: unknown, declared?: Declared): unknown {
  const spelled: unknown = JSON.parse(json.replace(TOKEN, (token) => (token[0] === '"' ? token : `"${token}"`)));
  return retyped(parseJson(json, declared), spelled, [original]);
}

/** `originals` are the values in this place: several below a list, whose items may have been moved. */
function retyped(value: unknown, spelled: unknown, originals: unknown[]): unknown {
  if (Array.isArray(value)) {
    const items = originals.filter(Array.isArray).flatMap((list: unknown[]) => list.slice(0, ITEMS_SEEN));
    return value.map((item, at) => retyped(item, (spelled as unknown[])[at], items));
  }
  if (isFields(value)) {
    const field = (name: string) =>
      originals.map((one) => (isFields(one) && Object.hasOwn(one, name) ? one[name] : null));
    const texts = spelled as Record<string, unknown>;
    return Object.fromEntries(
      Object.entries(value).map(([name, item]) => [name, retyped(item, texts[name], field(name))]),
    );
  }
  const like = originals.find((one) => one !== null && one !== undefined);
  // A number may have been a decimal only for its length, which may be just what is being repaired.
  const isDecimal = like instanceof Decimal && like.toString().replace(/\D/g, "").length < 16;
  // A field that could not be read has only its spelling to go by.
  const wasUnread = typeof like === "string" && !isNumeral(like) && String(spelled).includes(".");
  if (typeof value === "number" && (isDecimal || wasUnread)) return new Decimal(spelled as string);
  return typeof value === "string" && like instanceof Uint8Array ? Buffer.from(value, "base64") : value;
}
