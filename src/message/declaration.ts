import type { z } from "zod";

/** The part of zod that declarations use. All of it, with its locales, would slow every start. */
export type Builders = Pick<
  typeof z,
  | "array"
  | "boolean"
  | "enum"
  | "lazy"
  | "literal"
  | "null"
  | "number"
  | "object"
  | "preprocess"
  | "record"
  | "strictObject"
  | "string"
  | "union"
  | "unknown"
>;

/** What a declaration builds its options from. It is passed in, so that loading a declaration loads no validator. */
export interface Kit {
  z: Builders;
  /** Text. A number or boolean that YAML read from a bare word is taken as it was typed. */
  text: () => z.ZodType<string>;
  /** Text that must reach no log, store, error or screen. */
  secret: () => z.ZodType<string>;
  /** `250ms`, `10s`, `5m`, `2h` or `7d`, as milliseconds. */
  duration: () => z.ZodType<number>;
  /** `512KiB`, `16MiB`, `1GB` or a count of bytes, as bytes. */
  size: () => z.ZodType<number>;
  /** A whole number of at least 1, also from `${VAR}`. */
  count: () => z.ZodType<number>;
  /** `true` or `false`, also from `${VAR}`. */
  flag: () => z.ZodType<boolean>;
}

/**
 * An adapter's endpoint, a format or a step, described once. Validation, the editor's JSON Schema and the reference
 * docs all come from it. Each option says what it is for with `.describe()`.
 */
export interface Declaration<Options> {
  /** Markdown. */
  doc: string;
  /** YAML, which the tests load. */
  example: string;
  options: (kit: Kit) => z.ZodType<Options>;
}
