/**
 * `text.charCodeAt(at)`, for hot loops. V8 has many kinds of string, and where it has met more than four it looks the
 * method up again for every character.
 */
export function codeAt(text: string, at: number): number {
  return String.prototype.charCodeAt.call(text, at);
}
