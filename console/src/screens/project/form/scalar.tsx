import { Checkbox, Text, TextInput } from "@mantine/core";
import { type ReactNode, useId, useRef } from "react";
import type { ScalarForm } from "../../../../../src/admin/shapes/forms.ts";
import { useWorkspace } from "../draft/workspace.ts";
import { remove } from "../text/edits.ts";
import { type Path, type Tree, treeAt } from "../text/tree.ts";
import { Typed } from "../text/write.ts";
import classes from "./form.module.css";
import { Faults, faultsAt, Note, Row, Shared } from "./frame.tsx";
import { ChoiceInput, GrowingInput } from "./inputs.tsx";
import { bodyAt, fieldsOf } from "./objects.ts";
import { type FieldProps, useSheet } from "./sheet.ts";

export const TEXT: ScalarForm = { is: "scalar", type: "text" };
/** A constant, which YAML may take for a number, true, false or null. */
export const LITERAL: ScalarForm = { is: "scalar", type: "literal" };
/** Any text may be an expression. This one is, for certain. */
export const EXPRESSION: ScalarForm = { is: "scalar", type: "expression" };

const HINTS: Record<string, string> = { duration: "30s, 5m or 2h", size: "512KiB or 16MiB" };
const NOT_TEXT = /^(-?(0|[1-9]\d*)(\.\d+)?|true|false|null)$/;

export interface ScalarProps extends FieldProps<ScalarForm> {
  /** The object that `body` is, where the path does not tell. */
  body?: string;
  /** Takes the place of `set`. */
  onType?: (value: Typed) => void;
  /** Takes the place of the text at the path. */
  text?: string;
  below?: ReactNode;
}

function variableFor(path: Path, secret: string): string {
  return `\${${`${path[1] ?? path[0]}_${secret}`
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/\W/g, "_")
    .toUpperCase()}}`;
}

/** Steers a secret out of the file. */
function secretAdvice(text: string, form: ScalarForm, path: Path): string | undefined {
  const isSecret = form.type === "secret";
  const better = `\`${variableFor(path, isSecret ? String(path.at(-1)) : "secret")}\`, set in \`.env\` or the hub's environment`;
  if (text.includes("<SECRET"))
    return `A secret is typed into the file here. It is not shown, and is kept. Safer is ${better}.`;
  const typed = isSecret ? /^[^$]/.test(text) : /:\/\/[^/:@]*:[^$/@][^/@]*@/.test(text);
  return typed ? `This secret would be written into the file. Safer is ${better}.` : undefined;
}

export function Scalar(props: ScalarProps) {
  const { form, path, label, optional, frame, below } = props;
  const sheet = useSheet();
  const workspace = useWorkspace();
  const id = useId();
  const tree = treeAt(sheet.root, path);
  const text = props.text ?? tree?.text ?? "";
  // Half-typed text may need quotes that the whole does not, so the style is the one from before the typing.
  const before = useRef<{ style: Tree["style"] }>(undefined);
  const literal = form.type === "literal";
  const style = () => (before.current ??= { style: text === "" ? undefined : tree?.style }).style;
  const type = (typed: string, quotes = style()) => {
    const value = new Typed(typed, quotes, (literal || form.type === "expression") && typed !== "");
    if (props.onType) props.onType(value);
    else sheet.set(path, value, true);
  };

  const choices = form.names ? workspace.namesIn(form.names) : form.type === "flag" ? ["true", "false"] : form.choices;
  const advice = secretAdvice(text, form, path);
  const example = form.type === "secret" ? variableFor(path, String(path.at(-1))) : (HINTS[form.type] ?? form.example);
  const common = {
    id,
    value: text,
    "aria-label": frame === "bare" ? label : undefined,
    attributes: { input: { "aria-describedby": `${id}-faults ${id}-doc` } },
    placeholder: form.default
      ? `${form.default} (default)`
      : choices
        ? optional
          ? "None"
          : undefined
        : example && `as ${example}`,
    error: faultsAt(sheet, path, true).length > 0,
    classNames: { input: classes.input },
    autoComplete: "off",
    spellCheck: false,
    onBlur() {
      if (optional && before.current && tree?.text === "") sheet.edit(remove(path), path);
      before.current = undefined;
    },
  };
  let input;
  if (form.type === "secret" && !text.includes("\n")) {
    const hidden = !/^(\$|<SECRET|$)/.test(text);
    input = (
      <TextInput
        {...common}
        type={hidden ? "password" : "text"}
        onChange={(event) => type(event.currentTarget.value)}
      />
    );
  } else if (choices) input = <ChoiceInput {...common} choices={choices} onType={type} />;
  else {
    const fields = fieldsOf(workspace, props.body ?? bodyAt(workspace, sheet.root, path));
    const lines = text.includes("\n") || label === "query" || label === "description";
    input = <GrowingInput {...common} fields={fields} eager={form.type === "expression"} lines={lines} onType={type} />;
  }

  return (
    <Row {...props} htmlFor={id}>
      {input}
      {literal && NOT_TEXT.test(text) && (
        <Checkbox
          size="xs"
          label="As text"
          checked={tree!.style !== "PLAIN"}
          onChange={({ currentTarget }) => {
            before.current = undefined;
            type(text, currentTarget.checked ? "QUOTE_DOUBLE" : "PLAIN");
          }}
        />
      )}
      <Faults path={path} deep id={`${id}-faults`} />
      {advice && (
        <Text component="div" className={classes.advice}>
          <Note doc={advice} />
        </Text>
      )}
      {below}
      <Shared path={path} />
      {frame !== "bare" && <Note doc={form.doc} id={`${id}-doc`} />}
    </Row>
  );
}
