import { Refusal, Silence } from "./api.ts";

/** The hub's errors are written to follow a colon. */
export function sentence(text: string): string {
  return text.replace(/^[a-z]+(?= )/, (word) => word[0].toUpperCase() + word.slice(1));
}

export function explain(error: Error): { what: string; remedy?: string } {
  if (error instanceof Refusal) return { what: sentence(error.message), remedy: error.remedy };
  if (error instanceof Silence)
    return { what: error.message, remedy: "Check that crossdock serve is running, and try again." };
  return { what: error.message };
}
