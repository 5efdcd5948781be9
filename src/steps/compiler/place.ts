export interface Position {
  /** From the project's folder. */
  file: string;
  line: number;
  column: number;
}

/** A value in a project's file, as the compiler needs to know it. */
export interface Place {
  readonly position: Position;
  /** The value as a constant: a number keeps its digits, as a `Decimal` or as text where a double would not. */
  readonly exact: unknown;
  /** Where the name of this value is. */
  readonly label: Place;
  /** The value under a key or at an index, or this place if there is none. */
  at(key: string | number): Place;
  fault(code: string, message: string, remedy?: string): void;
  /** Reports that `name` is no such thing as an object or a map, and offers the nearest of those `known`. */
  unknown(thing: string, name: string, known: string[]): void;
  /** Reports an expression that does not parse. */
  badExpression(reason: string): void;
}
