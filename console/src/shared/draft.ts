import { useState } from "react";

/** What is being typed, until the address says something else. */
export function useDraft(given = "") {
  const [draft, setDraft] = useState({ given, text: given });
  if (draft.given !== given) setDraft({ given, text: given });
  return [draft.text, (text: string) => setDraft({ given, text })] as const;
}
