import { Context, type Environment } from "./context.ts";
import { readEnvironment } from "./environment.ts";
import { ProjectError, type Fault } from "./faults.ts";
import type { Place } from "./secret-places.ts";
import type { Snapshot } from "./snapshot.ts";
import { FileText, SIMPLE, TypedSecrets, type Typed } from "./typed-secrets.ts";

/** Stands for a secret, and holds the name of its place. Each further line of the secret is `<...>`. */
export const PLACEHOLDER = /<(SECRET(?:_[A-Z\d]+)*)>(?:\s*<\.\.\.>)*/g;

// The style of a secret of which only the value is known.
const AS_VALUE = "value";

function environmentOf(root: string): Environment {
  return readEnvironment(new Context(root), process.env);
}

/** The snapshot with a placeholder for each secret that is typed into it. Its lines keep their numbers. */
export function mask(root: string, snapshot: Snapshot): Snapshot {
  const { files } = new TypedSecrets(snapshot, environmentOf(root));
  return new Map(
    files.map(({ path, file, spans }) => {
      const changes = spans.map(({ start, end, label }) => {
        const further = file.text.slice(start, end).replace(/^.*/, "").replace(/\S.*/g, "<...>").trimEnd();
        return { start, end, text: `<${label}>${further}` };
      });
      return [path, changes.length > 0 ? file.with(changes) : snapshot.get(path)!];
    }),
  );
}

export function hasPlaceholders(content: Buffer): boolean {
  // The second is how UTF-16 spells it.
  return content.includes("<SECRET") || content.includes("<\0S\0E\0C");
}

/** What a placeholder stands for: nothing if that is not known, and null if it may stay. */
type Find = (name: string, file: FileText, offset: number) => Typed | null | undefined;

/** A scalar written anew, for a secret that would not mean the same in the style that it has. */
function requote(file: FileText, { node }: Place, values: Map<string, string>) {
  const [start, end] = node.range!;
  const value = node.source!.replace(PLACEHOLDER, (whole, name: string) => values.get(name) ?? whole);
  // The lines below keep their numbers.
  const [quoted, breaks] = [JSON.stringify(value), file.text.slice(start, end).match(/\r?\n */g) ?? []];
  if (node.type?.startsWith("BLOCK")) return { start, end, text: quoted + breaks.join("") };
  return { start, end, text: `${quoted.slice(0, -1)}${breaks.map(() => `\\${breaks.at(-1)}`).join("")}"` };
}

function fill(masked: Snapshot, find: Find, remedy: (name: string) => string): Snapshot {
  const faults: Fault[] = [];
  const filled = new Map(masked);
  for (const [path, bytes] of masked) {
    if (!hasPlaceholders(bytes)) continue;
    const file = new FileText(path, bytes);
    const found = [...file.text.matchAll(PLACEHOLDER)].flatMap(({ 0: whole, 1: name, index: start }) => {
      const secret = find(name, file, start);
      if (secret) return { ...secret, name, start, end: start + whole.length, place: file.placeAt(start) };
      if (secret === null) return [];
      const lines = file.text.slice(0, start).split("\n");
      const position = { file: path, line: lines.length, column: lines.at(-1)!.length + 1 };
      const message = `the secret that belongs here is no longer in the project's folder`;
      faults.push({ ...position, code: "project.missing_secret", message, remedy: remedy(name) });
      return [];
    });
    const misfits = new Set(
      found.flatMap(({ place, style, text }) => {
        if (!place || (!file.sound && style !== AS_VALUE) || SIMPLE.test(text)) return [];
        return (style ? style === place.style : !place.style.startsWith("QUOTE")) ? [] : place;
      }),
    );
    const values = new Map(found.map(({ name, value }) => [name, value]));
    const requoted = [...misfits].map((place) => requote(file, place, values));
    filled.set(path, file.with([...found.filter(({ place }) => !misfits.has(place!)), ...requoted]));
  }
  if (faults.length > 0) throw new ProjectError(faults);
  return filled;
}

/** Undoes `mask` for files that may have been edited since: each secret is typed as the first of `sources` has it. */
export function unmask(root: string, masked: Snapshot, sources: Snapshot[]): Snapshot {
  const environment = environmentOf(root);
  const known = sources.map((source) => new TypedSecrets(source, environment).typed);
  return fill(
    masked,
    // One in a comment or in code may be the writer's own words.
    (name, file, offset) =>
      known.find((typed) => typed.has(name))?.get(name) ?? (file.placeAt(offset) ? undefined : null),
    () => "Write a variable in its place, as ${ERP_PASSWORD}, and set that in .env.",
  );
}

/**
 * Makes a stored release fit to load. A secret comes from the variable that is named like its placeholder, or else from
 * the same place in the first of `sources` that has one. `taken` says which source that was, and -1 for the variable.
 */
export function fillSecrets(root: string, masked: Snapshot, sources: Snapshot[]) {
  const environment = environmentOf(root);
  let known: TypedSecrets[] | undefined;
  const taken = new Map<string, number>();
  const find: Find = (name, file, offset) => {
    const variable = /\$\{(\w+):-[^}\n]*$/.exec(file.text.slice(Math.max(0, offset - 1000), offset))?.[1];
    if (file.isYaml && (!file.placeAt(offset) || (variable && environment[variable]))) return null;
    // What a variable held is not to be expanded again.
    const escaped = (text?: string) => (file.isYaml ? text?.replace(/\$\{[A-Z_]\w*(:-[^}]*)?\}/g, "$$$&") : text);
    known ??= sources.map((source) => new TypedSecrets(source, environment));
    const values = [
      escaped(environment[name] || undefined),
      ...known.map(({ expanded, typed }) => escaped(expanded.get(name)) ?? typed.get(name)?.value),
    ];
    const at = values.findIndex((value) => value !== undefined);
    if (at < 0) return undefined;
    taken.set(name, at - 1);
    return { text: values[at]!, value: values[at]!, style: AS_VALUE };
  };
  return {
    snapshot: fill(masked, find, (name) => `Set the variable ${name} to it, in .env or the environment.`),
    taken,
  };
}
