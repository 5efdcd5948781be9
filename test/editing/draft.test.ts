import { expect, test } from "vitest";
import { rebase, withText } from "../../console/src/screens/project/draft/draft.ts";

const BASE = "a: 1\npassword: <SECRET_PASSWORD>\nb: 2\n";

function folderOf(text: string | null, version: string) {
  const files = text === null ? [] : [{ path: "f.yaml", version, text }];
  return { version, files, writable: true, release: 1, differences: [] };
}

function meeting(mine: string | null, theirs: string | null) {
  return rebase(withText([], folderOf(BASE, "old"), "f.yaml", mine), folderOf(theirs, "new"));
}

test("a draft that merges is based on the new version", () => {
  expect(meeting(BASE.replace("1", "3"), BASE.replace("2", "4"))).toMatchObject({
    draft: [{ base: "new", text: BASE.replace("1", "3").replace("2", "4"), mergedFrom: BASE }],
    clashes: [],
  });
});

test.each([
  ["one line", BASE.replace("1", "3"), BASE.replace("1", "4")],
  ["a secret, whose change cannot be seen", BASE.replace("<SECRET_PASSWORD>", "another"), BASE],
  ["a file that the draft deletes", null, BASE.replace("1", "4")],
  ["a file that is gone", BASE.replace("1", "3"), null],
])("a draft keeps its old base when both sides changed %s", (_, mine, theirs) => {
  expect(meeting(mine, theirs)).toMatchObject({ draft: [{ base: "old", text: mine }], clashes: [{ mine, theirs }] });
});
