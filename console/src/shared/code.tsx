import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, foldGutter, foldKeymap, indentOnInput } from "@codemirror/language";
import { lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { unifiedMergeView } from "@codemirror/merge";
import { searchKeymap } from "@codemirror/search";
import { Compartment, EditorState, type Extension, type Text } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { useComputedColorScheme } from "@mantine/core";
import { type CSSProperties, useEffect, useEffectEvent, useRef, useState } from "react";
import classes from "./code/code.module.css";
import { withChanges } from "./code/line-ends.ts";
import { type Language, look } from "./code/look.ts";
import { nonce } from "./nonce.ts";

export type { Language };

/** Lines and columns count from 1. */
export interface Mark {
  line: number;
  column?: number;
  message: string;
}

interface Shown {
  /** What a screen reader calls it. */
  label: string;
  language?: Language;
  /** CSS lengths. Longer text scrolls. */
  minHeight?: string;
  maxHeight?: string;
}

interface CodeProps extends Shown {
  value: string;
  /** Without it, the text can only be read. */
  onChange?: (value: string) => void;
  marks?: Mark[];
  /** Whenever this is another object, the cursor and the focus go there. */
  place?: { line: number; column?: number };
  placeholder?: string;
}

function sized({ minHeight = "0", maxHeight = "32rem" }: Shown): CSSProperties {
  return { "--code-min-height": minHeight, "--code-max-height": maxHeight } as CSSProperties;
}

function useDark(): boolean {
  return useComputedColorScheme("light", { getInitialValueInEffect: false }) === "dark";
}

/** From the column, or else from the first word, to the end of the line. */
function rangeOf(doc: Text, { line, column }: Omit<Mark, "message">): { from: number; to: number } {
  const { from, to, text } = doc.line(Math.max(1, Math.min(line, doc.lines)));
  return { from: Math.min(to, from + (column ? column - 1 : text.length - text.trimStart().length)), to };
}

/** An editor, or a viewer. Tab leaves it, as it does any field; Ctrl+] and Ctrl+[ indent. */
export function Code(props: CodeProps) {
  const { value, onChange, label, language = "plain", marks, place, placeholder: hint } = props;
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const text = useRef(value);
  const [settings] = useState(() => new Compartment());
  const dark = useDark();
  const editable = onChange !== undefined;
  const marked = marks !== undefined;
  const tell = useEffectEvent((changed: string) => onChange?.(changed));

  useEffect(() => {
    const editor = new EditorView({
      parent: parent.current!,
      doc: text.current,
      extensions: [
        EditorView.cspNonce.of(nonce),
        settings.of([]),
        lineNumbers(),
        foldGutter(),
        history(),
        bracketMatching(),
        indentOnInput(),
        keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, ...foldKeymap, ...lintKeymap]),
        EditorView.updateListener.of(({ docChanged, changes, startState, transactions }) => {
          if (!docChanged || transactions[0].isUserEvent("given")) return;
          text.current = withChanges(text.current, startState.doc, changes);
          tell(text.current);
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [settings]);

  useEffect(() => {
    const extensions: Extension = [
      look(language, label, dark),
      editable ? highlightActiveLine() : EditorState.readOnly.of(true),
      marked ? lintGutter() : [],
      hint ? placeholder(hint) : [],
    ];
    view.current!.dispatch({ effects: settings.reconfigure(extensions) });
  }, [settings, language, label, dark, editable, marked, hint]);

  useEffect(() => {
    if (value === text.current) return;
    text.current = value;
    const editor = view.current!;
    editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert: value }, userEvent: "given" });
  }, [value]);

  useEffect(() => {
    if (!marks) return;
    const { state } = view.current!;
    const found = marks.map((mark) => ({
      ...rangeOf(state.doc, mark),
      severity: "error" as const,
      message: mark.message,
    }));
    view.current!.dispatch(setDiagnostics(state, found));
  }, [marks]);

  useEffect(() => {
    if (!place) return;
    const editor = view.current!;
    const { from } = rangeOf(editor.state.doc, place);
    editor.dispatch({ selection: { anchor: from }, effects: EditorView.scrollIntoView(from, { y: "center" }) });
    editor.focus();
  }, [place]);

  return <div ref={parent} className={classes.frame} style={sized(props)} />;
}

/** One text with the lines that were removed and added. Long stretches that are the same are folded. */
export function Diff(props: Shown & { before: string; after: string }) {
  const { before, after, label, language = "plain" } = props;
  const parent = useRef<HTMLDivElement>(null);
  const dark = useDark();

  useEffect(() => {
    const viewer = new EditorView({
      parent: parent.current!,
      doc: after,
      extensions: [
        EditorView.cspNonce.of(nonce),
        look(language, label, dark),
        EditorState.readOnly.of(true),
        lineNumbers(),
        unifiedMergeView({
          original: before,
          mergeControls: false,
          gutter: false,
          collapseUnchanged: before === after ? undefined : { margin: 3, minSize: 8 },
          diffConfig: { scanLimit: 20_000, timeout: 1000 },
        }),
      ],
    });
    return () => viewer.destroy();
  }, [before, after, label, language, dark]);

  return <div ref={parent} className={classes.frame} style={sized(props)} />;
}
