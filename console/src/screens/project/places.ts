import { type Query, withQuery } from "../../shared/api.ts";
import type { Language } from "../../shared/code.tsx";
import type { Path } from "./text/tree.ts";

/** The stored message that is the sample stays with the user from one definition to the next. */
function href(path: string, query: Query): string {
  return withQuery(path, { message: new URLSearchParams(location.search).get("message"), ...query });
}

export function definitionHref(section: string, name: string, query: Query = {}): string {
  return href(`/project/${section}/${encodeURIComponent(name)}`, query);
}

export const settingHref = (name: string, query: Query = {}) => href(`/project/${name}`, query);
export const textHref = (file: string, line?: number) => href("/project", { file, line, as: "text" });

/** The form that has the field at a path of a YAML file, if there is one. */
export function fieldHref(sections: string[], settings: string[], path: Path): string | undefined {
  const [top, name] = path.map(String);
  const at = JSON.stringify(path);
  if (sections.includes(top) && name !== undefined) return definitionHref(top, name, { at });
  return settings.includes(top) ? settingHref(top, { at }) : undefined;
}

export function languageOf(file: string): Language {
  if (/\.ya?ml$/i.test(file)) return "yaml";
  return /\.[cm]?[jt]s$/i.test(file) ? "typescript" : /\.json$/i.test(file) ? "json" : "plain";
}

export const capital = (word: string) => word[0].toUpperCase() + word.slice(1);
export const singular = (section: string) => section.replace(/(?<=ss)es$|s$/, "");
export const withArticle = (noun: string) => `${/^[aeiou]/.test(noun) ? "an" : "a"} ${noun}`;
