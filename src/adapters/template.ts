const PLACEHOLDER = /\{\{(.*?)\}\}(?!\})/gs;

/** The expression of each `{{ }}` in the text. */
export function expressionsIn(text: string): string[] {
  return Array.from(text.matchAll(PLACEHOLDER), (match) => match[1].trim());
}

/** Replaces each `{{ }}` by what `value` gives for its expression. */
export function fill(text: string, value: (expression: string, offset: number) => string): string {
  return text.replace(PLACEHOLDER, (_, expression: string, offset: number) => value(expression.trim(), offset));
}
