import { Document, Scalar, type ScalarTag } from "yaml";
import { stringifyJson } from "../../formats/json/write.ts";
import { Decimal } from "../../message/decimal.ts";
import { mapLeaves } from "../../message/message.ts";

const digits: ScalarTag = {
  tag: "tag:yaml.org,2002:float",
  default: true,
  identify: (value) => value instanceof Decimal,
  resolve: (text) => new Decimal(text),
  stringify: ({ value }) => String(value),
};

/** YAML that a project's reader takes for the same data, with every digit. */
export function yamlOf(data: unknown): string {
  const plain = mapLeaves(data, (value) => {
    if (typeof value === "bigint") return new Decimal(String(value));
    const text =
      value instanceof Date || value instanceof Uint8Array ? (JSON.parse(stringifyJson(value)) as string) : value;
    if (typeof text !== "string") return value;
    // The reader has advice for plain text that looks like a mangled expression.
    return Object.assign(new Scalar(text), /^[\w@./ -]*$/.test(text) ? {} : { type: Scalar.QUOTE_DOUBLE });
  });
  return new Document(plain, { customTags: [digits], aliasDuplicateObjects: false }).toString({
    lineWidth: 0,
    doubleQuotedAsJSON: true,
  });
}
