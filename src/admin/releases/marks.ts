import type { Release } from "../../engine/release.ts";

function marksOf({ objects }: Release): string[] {
  return Object.entries(objects).flatMap(([object, { fields }]) =>
    fields.filter(({ sensitive }) => sensitive).map(({ name }) => `${object}.${name}`),
  );
}

/** Masking goes by the current release, which whoever rolls back in a hurry does not think of. */
export function lostMarks(current: Release | undefined, next: Release): string[] {
  const kept = marksOf(next);
  const lost = current ? marksOf(current).filter((mark) => !kept.includes(mark)) : [];
  if (lost.length === 0) return [];
  return [`This release does not mark ${lost.join(", ")} as sensitive. Stored messages show that unmasked too.`];
}
