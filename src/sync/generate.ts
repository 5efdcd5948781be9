/**
 * Straight-line code for one set of fields, in which every access has one target. A loop over their names takes five
 * times as long. `code` is an expression, which has each of `constants` as `c0` and so on.
 */
export function generate<T>(code: string, constants: unknown[] = []): T {
  const names = constants.map((_, at) => `c${at}`);
  // oxlint-disable-next-line typescript/no-implied-eval -- built only from the project's own names, quoted as JSON
  return new Function(...names, `"use strict"; return ${code};`)(...constants) as T;
}

export const quoted = (name: string) => JSON.stringify(name);
