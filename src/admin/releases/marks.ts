import type { Release } from "../../engine/release.ts";

function marksOf({ objects }: Release): string[] {
  return Object.entries(objects).flatMap(([object, { fields }]) =>
    fields.filter(({ sensitive }) => sensitive).map(({ name }) => `${object}.${name}`),
  );
}

/** Masking goes by the current release, which whoever rolls back in a hurry does not think of. */
export function lostMarks(current: Release | undefined, next: Release): string[] {
  if (!current) return [];
  const kept = marksOf(next);
  const fields = marksOf(current).filter((mark) => !kept.includes(mark));
  const keys = next.flows
    .filter(({ name, sensitive }) => !sensitive?.key && current.flows.find((old) => old.name === name)?.sensitive?.key)
    .map(({ name }) => `the keys of flow ${name}`);
  const lost = [...fields, ...keys].join(", ");
  return lost ? [`This release does not mark ${lost} as sensitive. Stored messages show that unmasked too.`] : [];
}
