import { Button } from "@mantine/core";
import { Plus } from "lucide-react";
import { useState } from "react";
import type { ListForm, NamedForm } from "../../../../../src/admin/shapes/forms.ts";
import { useWorkspace } from "../draft/workspace.ts";
import { withArticle } from "../places.ts";
import { all, remove, set, wrap } from "../text/edits.ts";
import { isEmpty, keysOf, memberOf, treeAt } from "../text/tree.ts";
import type { Value } from "../text/write.ts";
import { blankOf, resolve } from "./fit.ts";
import classes from "./form.module.css";
import { Block, Faults, Note, Row } from "./frame.tsx";
import { kindsIn } from "./group.tsx";
import { Adder, Moves, NameInput, Picker, Remove } from "./parts.tsx";
import { type FieldProps, focusOn, marker, useSheet } from "./sheet.ts";

const NOUNS: Record<string, string> = { alerts: "alert", choose: "branch" };

export function List({ form, ...spot }: FieldProps<ListForm>) {
  const { path, label, optional } = spot;
  const sheet = useSheet();
  const { forms } = useWorkspace();
  // Items are known by their places, so what each remembers is dropped when the places change.
  const [round, setRound] = useState(0);
  const tree = treeAt(sheet.root, path);
  const of = resolve(form.of, forms);
  const words = of.is === "scalar" || of.is === "any";
  const noun =
    form.of.is === "ref" && !form.of.name.startsWith("_") ? form.of.name : (NOUNS[label] ?? (words ? "value" : "item"));
  const isList = tree?.is === "list";
  const alone = !isList && (!isEmpty(tree) || (words && form.single));
  const paths = isList ? tree.members.map(({ key }) => [...path, key]) : alone ? [path] : [];

  function add(value: Value, ...inner: string[]) {
    const index = isList || !isEmpty(tree) ? paths.length : 0;
    if (index === 1 && !isList) sheet.edit(all(wrap(path, 0), set([...path, 1], value)));
    else if (index === 0 && words) sheet.set(path, [value]);
    else sheet.set([...path, index], value);
    focusOn([...path, index, ...inner]);
  }

  const items = paths.map((at, index) => {
    const name = words ? (paths.length > 1 ? `${label} ${index + 1}` : label) : `${noun} ${index + 1}`;
    const drop = () => {
      sheet.edit(remove(paths.length === 1 && optional ? path : at));
      setRound(round + 1);
      focusOn(path, `[data-adds="${path.length}"] button`);
    };
    const tools = (isList || !words) && (
      <>
        {!words && (
          <Moves path={at} label={name} index={index} count={paths.length} onMoved={() => setRound(round + 1)} />
        )}
        <Remove label={name} onClick={drop} />
      </>
    );
    return (
      <div key={`${round} ${index}`} className={words ? undefined : classes.item}>
        <sheet.Field
          form={form.of}
          path={at}
          label={name}
          optional={at === path && optional}
          frame="bare"
          tools={tools}
        />
      </div>
    );
  });
  const adder = (
    <div data-adds={path.length}>
      {of.is === "kinds" ? (
        <Picker
          label={`Add ${withArticle(noun)}`}
          options={kindsIn(of)}
          onPick={(kind) => add(blankOf(of.kinds[kind], forms), kind)}
        />
      ) : (
        <Button
          variant="subtle"
          size="compact-sm"
          h={28}
          leftSection={<Plus size={14} />}
          aria-label={words ? `Add a value to ${label}` : undefined}
          onClick={() => add(blankOf(of, forms))}
        >
          Add {withArticle(noun)}
        </Button>
      )}
    </div>
  );
  if (words)
    return (
      <Row {...spot}>
        {items}
        {isList && <Faults path={path} />}
        <Note doc={form.doc} />
        {(!alone || tree?.text) && adder}
      </Row>
    );
  return (
    <Block {...spot} doc={form.doc} quiet={alone}>
      {items}
      {adder}
    </Block>
  );
}

/** Names of the user's choosing, each with a value. */
export function Named({ form, ...spot }: FieldProps<NamedForm>) {
  const { path } = spot;
  const sheet = useSheet();
  const { forms } = useWorkspace();
  const tree = treeAt(sheet.root, path);
  const names = keysOf(tree);
  return (
    <Block {...spot} doc={form.doc}>
      {names.map((name, index) => (
        <div key={index} className={classes.pair} {...marker([...path, name])}>
          <NameInput path={[...path, name]} label={`Name of ${name}`} />
          <sheet.Field
            form={form.of}
            path={[...path, name]}
            label={name}
            frame="bare"
            tools={
              !memberOf(tree, name)!.inherited && (
                <Remove label={name} onClick={() => sheet.edit(remove([...path, name]))} />
              )
            }
          />
        </div>
      ))}
      <Adder
        noun="name"
        taken={names}
        onAdd={(name) => {
          sheet.set([...path, name], blankOf(form.of, forms));
          focusOn([...path, name]);
        }}
      />
    </Block>
  );
}
