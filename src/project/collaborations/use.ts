import { posix } from "node:path";
import type { Kit } from "../../message/declaration.ts";
import { quote } from "../../message/errors.ts";
import { isFields } from "../../message/message.ts";
import { didYouMean } from "../../message/nearest.ts";
import { steps } from "../../steps/registry.ts";
import { derive, pick } from "../derive.ts";
import type { Entry } from "../entry.ts";
import { projectPath } from "../snapshot.ts";
import { readEntry } from "../yaml-file.ts";
import { Filler, type Given } from "./fill.ts";
import { manifestOptions, useOptions } from "./options.ts";
import { folderOf, MANIFEST, shippedNames } from "./shelf.ts";

type Manifest = ReturnType<ReturnType<typeof manifestOptions>["parse"]>;

/** How the files of one use of a collaboration are read. */
export interface Use {
  folder: string;
  /** Its `collaboration.yaml`. */
  file: string;
  /** Makes one of its files an ordinary one of the project. */
  fill(top: Entry): Entry;
}

const DECLARING = ["description", "roles", "options"];
const PROJECTS_OWN = ["collaborations", "limits", "retention"];
const RESERVED = ["use", "description", "name"];
const TYPES = {
  text: ({ text }: Kit) => text(),
  duration: ({ duration }: Kit) => duration(),
  count: ({ count }: Kit) => count(),
  flag: ({ flag }: Kit) => flag(),
};

/** Undefined if it has faults. */
export function readUse(entry: Entry): Use | undefined {
  const { context } = entry.file;
  const faults = context.faults.length;
  const options = entry.parse(useOptions, isFields(entry.value) ? entry.value : { use: entry.value });
  if (!options) return undefined;
  const place = entry.at("use");
  if (place.standIn) return place.requireVariables();
  const folder = projectPath(context.root, folderOf(options.use));
  const file = posix.join(folder, MANIFEST);
  if (!context.files.has(file)) return notFound(place, options.use);

  const top = readEntry(context, file);
  const manifest = top && derive(top, pick(top, DECLARING), "the file").parse(manifestOptions);
  if (!manifest) return undefined;
  const filler = new Filler(readGiven(entry, manifest, top), folder);
  if (context.faults.length > faults) return undefined;
  const fill = (read: Entry) => {
    for (const key of PROJECTS_OWN) read.get(key)?.label.fault("project.invalid", `only a project can have ${key}`);
    const sections = read.members().filter(({ name }) => ![...DECLARING, ...PROJECTS_OWN].includes(name));
    return filler.fill(derive(read, Object.fromEntries(sections.map((section) => [section.name, section]))))!;
  };
  return { folder, file, fill };
}

function notFound(place: Entry, use: string): undefined {
  if (folderOf(use) === use) return place.fault("project.missing_file", `there is no ${MANIFEST} in ${use}`);
  const guess = didYouMean(use, shippedNames());
  const remedy = place.file.context.files.has(`${use}/${MANIFEST}`)
    ? `For the folder of that name, write ./${use}.`
    : `These come with crossdock: ${shippedNames().join(", ")}. Install a package with npm, and write a folder as ./${use}.`;
  return place.fault("project.unknown_collaboration", `unknown collaboration ${quote(use)}${guess}`, remedy);
}

function readGiven(entry: Entry, { roles, options }: Manifest, top: Entry): Given {
  const given: Given = new Map([["name", derive(entry, entry.name)]]);
  const known = [...Object.keys(roles), ...Object.keys(options)];
  const unknown = entry.members().filter(({ name }) => !["use", "description", ...known].includes(name));
  for (const { name, label } of unknown) label.unknown("key", name, known);

  for (const [section, declared] of Object.entries({ roles, options })) {
    for (const [name, declaration] of Object.entries<Manifest["roles" | "options"][string]>(declared)) {
      const place = top.at(section).at(name);
      if (RESERVED.includes(name) || given.has(name) || !/^\w[\w-]*$/.test(name))
        place.label.fault("project.invalid", `${quote(name)} cannot be the name of a role or an option`);
      let value = entry.get(name)?.value === null ? undefined : (entry.get(name) ?? place.get("default"));
      // A misspelt key explains what is missing.
      if (!value && !declaration.optional && !place.get("default") && unknown.length === 0)
        entry.label.fault("project.missing_key", `${entry.name} needs "${name}"`, declaration.description);
      if (value && "kind" in declaration) value = declaration.kind === "steps" ? asSteps(value) : value;
      else if (value && "type" in declaration && declaration.type && !value.standIn) {
        const typed = value.parse<unknown>(TYPES[declaration.type]);
        if (typeof typed === "boolean") value = derive(value, typed);
      }
      given.set(name, value);
    }
  }
  return given;
}

/** An endpoint is one step, which calls it. */
function asSteps(entry: Entry): Entry {
  if (Array.isArray(entry.value)) return entry;
  const [first, ...others] = entry.members();
  if (first?.name === "steps" && others.length === 0) return first;
  return derive(entry, [first && others.length === 0 && Object.hasOwn(steps, first.name) ? entry : { invoke: entry }]);
}
