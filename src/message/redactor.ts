import type { Problem } from "./errors.ts";

// Enough to show a cause, and small enough to store a million times.
const TEXT_MAX = 2000;

// Hiding a shorter value would garble every message that happens to hold it.
export const LENGTH_MIN = 4;

/** Hiding a common word wherever it stands would garble the project, and so give the secret away. */
export function isDistinctive(secret: string, inComment: boolean): boolean {
  if (inComment) return secret.length >= 10 || (secret.length >= LENGTH_MIN && /[^a-z]/i.test(secret));
  return secret.length >= 20 || (secret.length >= 8 && /\d/.test(secret) && /[a-z]/i.test(secret));
}

/** Hides a release's secrets in text that is about to be logged, stored or shown. */
export class Redactor {
  readonly #spellings: string[];

  constructor(secrets: string[]) {
    const spellings = secrets.flatMap((secret) => {
      const json = JSON.stringify(secret).slice(1, -1);
      const xml = secret.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
      return [secret, json, json.replaceAll("/", "\\/"), xml, encodeURIComponent(secret)];
    });
    // Longest first, or a secret that holds another would be left in part.
    this.#spellings = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  }

  hide(text: string): string {
    for (const spelling of this.#spellings) text = text.replaceAll(spelling, "[secret]");
    return text;
  }

  problem<P extends Partial<Problem> & { answer?: string }>(problem: P): P {
    const clean = (text: string | undefined) => {
      const hidden = text && this.hide(text);
      return hidden && hidden.length > TEXT_MAX ? `${hidden.slice(0, TEXT_MAX)}…` : hidden;
    };
    return { ...problem, error: clean(problem.error), remedy: clean(problem.remedy), answer: clean(problem.answer) };
  }
}
