import { javascript } from "@codemirror/lang-javascript";
import { json } from "@codemirror/lang-json";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, indentService, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { EditorView, highlightSpecialChars } from "@codemirror/view";
import { tags } from "@lezer/highlight";

export type Language = "yaml" | "json" | "typescript" | "plain";

/** A new line goes on under the key above it, and further in if that key has no value yet. */
const yamlIndent = indentService.of((context, position) => {
  if (context.simulatedBreak === null) return undefined;
  const { text } = context.lineAt(position, -1);
  const opens = /(:|: [|>][+-]?)\s*(#.*)?$/.test(text);
  return opens ? /^[ -]*/.exec(text)![0].length + context.unit : /^ */.exec(text)![0].length;
});

const LANGUAGES: Record<Language, () => Extension> = {
  yaml: () => [yaml(), yamlIndent],
  json,
  typescript: () => javascript({ typescript: true }),
  plain: () => [],
};

const colours = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--code-name)" },
  { tag: [tags.string, tags.regexp], color: "var(--code-string)" },
  { tag: [tags.number, tags.bool, tags.null, tags.typeName, tags.labelName], color: "var(--code-value)" },
  { tag: tags.keyword, color: "var(--code-keyword)" },
  { tag: tags.comment, color: "var(--code-faint)", fontStyle: "italic" },
]);

/** What an editor, a viewer and each side of a diff have in common. The colours are in code.module.css. */
export function look(language: Language, label: string, dark: boolean): Extension {
  return [
    EditorView.darkTheme.of(dark),
    EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
    EditorView.lineWrapping,
    highlightSpecialChars(),
    syntaxHighlighting(colours),
    LANGUAGES[language](),
  ];
}
