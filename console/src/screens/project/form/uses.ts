import type { Form, Forms } from "../../../../../src/admin/shapes/forms.ts";
import type { Workspace } from "../draft/workspace.ts";
import { type Edit, rename, set } from "../text/edits.ts";
import { membersOf, type Path, pathAt, type Tree, treeAt } from "../text/tree.ts";
import { Typed } from "../text/write.ts";
import { kindOf, resolve, variantOf } from "./fit.ts";
import { itemType } from "./objects.ts";

/** A scalar that names a definition. */
export interface Use {
  file: string;
  /** Where it is written, which for an alias is at the anchor. */
  path: Path;
  tree: Tree;
}

type Naming = [section: string, tree: Tree];

function namings(given: Form | undefined, tree: Tree | undefined, forms: Forms): Naming[] {
  if (!given || !tree) return [];
  const form = resolve(given, forms);
  const inEach = (formOf: (key: string) => Form | undefined) =>
    membersOf(tree).flatMap(({ key, value }) => namings(formOf(String(key)), value, forms));
  switch (form.is) {
    case "scalar":
      return form.names ? [[form.names, tree]] : [];
    case "choice":
      return namings(variantOf(form, tree), tree, forms);
    case "kinds":
      return namings(form.kinds[kindOf(form, tree)!], tree, forms);
    case "list":
      return tree.is === "list" ? inEach(() => form.of) : namings(form.of, tree, forms);
    case "named":
      return inEach(() => form.of);
    case "group":
      if (form.short === "type") return [["objects", treeAt(tree, ["type"]) ?? tree]];
      return inEach((key) => (Object.hasOwn(form.options, key) ? form.options[key] : undefined));
    case "mapping":
      return membersOf(tree).flatMap(({ value }) => [
        ...namings({ is: "scalar", type: "text", names: "maps" }, treeAt(value, ["map"]), forms),
        ...namings(form, treeAt(value, ["fields"]), forms),
      ]);
    case "any":
      return [];
  }
}

/** The options that name a definition. Expressions and code are not searched. */
export function usesOf({ trees, forms }: Pick<Workspace, "trees" | "forms">, section: string, name: string): Use[] {
  return [...trees].flatMap(([file, { tree: root }]) => {
    const found = namings(forms.project, root, forms).filter(
      ([of, { text }]) => of === section && (section === "objects" ? itemType(text) : text) === name,
    );
    return [...new Set(found.map(([, tree]) => tree))].map((tree) => ({ file, tree, path: pathAt(root!, tree.start) }));
  });
}

/** Renames a definition, and all its uses. */
export function renaming(uses: Use[], file: string, section: string, name: string, to: string): [string, Edit][] {
  return [
    ...uses.map(({ file, path, tree }): [string, Edit] => [
      file,
      set(path, new Typed(to + tree.text.slice(name.length), tree.style)),
    ]),
    [file, rename([section, name], to)],
  ];
}
