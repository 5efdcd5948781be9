import { createContext, use, useMemo, useState, useSyncExternalStore } from "react";
import type { Forms } from "../../../../../src/admin/shapes/forms.ts";
import type { Folder } from "../../../../../src/admin/shapes/project.ts";
import { notifyFailure } from "../../../shared/notify.ts";
import { languageOf } from "../places.ts";
import type { Edit } from "../text/edits.ts";
import { keysOf, readTree, type Tree, treeAt } from "../text/tree.ts";
import { useCheck } from "./check.ts";
import { rebase, textsOf, withText } from "./draft.ts";
import { Shelf } from "./shelf.ts";

/** A system, an object, a map or the like, and the file that holds it. */
export interface Definition {
  section: string;
  name: string;
  file: string;
  tree: Tree;
}

export type Workspace = ReturnType<typeof useNewWorkspace>;

export const WorkspaceContext = createContext<Workspace | undefined>(undefined);
export const useWorkspace = () => use(WorkspaceContext)!;

export function sectionsOf({ project }: Forms): string[] {
  return Object.keys(project.options).filter((name) => project.options[name].is === "named");
}

/** Each YAML file's tree. While one cannot be read, its last tree stands in, so that the outline holds still. */
function useTrees(texts: Map<string, string>, folder: Folder) {
  const [last] = useState(() => new Map<string, { text: string; tree?: Tree; sound: boolean }>());
  return useMemo(() => {
    const files = [...texts].filter(([path]) => languageOf(path) === "yaml");
    for (const [path, text] of files) {
      if (last.get(path)?.text === text) continue;
      const tree = readTree(text);
      const standIn = () => last.get(path)?.tree ?? readTree(folder.files.find((one) => one.path === path)?.text ?? "");
      last.set(path, { text, tree: tree ?? standIn(), sound: tree !== undefined });
    }
    return new Map(files.map(([path]) => [path, last.get(path)!]));
  }, [texts, folder, last]);
}

/** The folder with the user's draft laid over it, and the ways to change that. */
export function useNewWorkspace(user: string, folder: Folder, forms: Forms) {
  const shelf = useMemo(() => new Shelf(user), [user]);
  const stored = useSyncExternalStore(shelf.subscribe, () => shelf.draft);
  const { draft, clashes } = useMemo(() => rebase(stored, folder), [stored, folder]);
  const texts = useMemo(() => textsOf(draft, folder), [draft, folder]);
  const trees = useTrees(texts, folder);
  const definitions = sectionsOf(forms).flatMap((section) =>
    [...trees].flatMap(([file, { tree }]) =>
      keysOf(treeAt(tree, [section])).map((name): Definition => ({
        section,
        name,
        file,
        tree: treeAt(tree, [section, name])!,
      })),
    ),
  );
  // One event may make several changes, so each starts from the shelf and not from what is on the screen.
  const latest = () => rebase(shelf.draft, folder).draft;

  /** Makes all the edits, or throws and makes none. */
  function apply(edits: [file: string, edit: Edit][], subject?: string): void {
    const edited = edits.reduce(
      (now, [file, edit]) => withText(now, folder, file, edit(textsOf(now, folder).get(file) ?? "")),
      latest(),
    );
    shelf.put(edited, subject);
  }

  return {
    folder,
    forms,
    shelf,
    draft,
    clashes,
    texts,
    trees,
    definitions,
    main: texts.has("crossdock.yml") ? "crossdock.yml" : "crossdock.yaml",
    check: useCheck(draft, folder),
    find: (section: string, name: string) => definitions.find((one) => one.section === section && one.name === name),
    namesIn: (section: string) => definitions.filter((one) => one.section === section).map(({ name }) => name),
    apply,
    edit: (file: string, edit: Edit, subject?: string): void => {
      try {
        apply([[file, edit]], subject);
      } catch (error) {
        notifyFailure(error as Error);
      }
    },
    put: (file: string, text: string | null, settled = false) =>
      shelf.put(withText(latest(), folder, file, text, settled)),
  };
}

/** The project's own options, as `alerts` and `limits`. */
export function settingsOf(forms: Forms): string[] {
  return Object.keys(forms.project.options).filter((name) => !sectionsOf(forms).includes(name));
}
