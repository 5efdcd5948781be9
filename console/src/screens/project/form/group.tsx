import { Button, Paper, Stack } from "@mantine/core";
import { useState } from "react";
import type { Form, GroupForm, KindsForm } from "../../../../../src/admin/shapes/forms.ts";
import { useWorkspace } from "../draft/workspace.ts";
import { capital } from "../places.ts";
import { all, type Edit, remove, rename, set, wrap } from "../text/edits.ts";
import { isEmpty, keysOf, memberOf, type Path, treeAt } from "../text/tree.ts";
import { mapOf } from "../text/write.ts";
import { blankOf, kindOf, orderOf, resolve } from "./fit.ts";
import { Block, Note } from "./frame.tsx";
import { firstSentence, Picker, Remove } from "./parts.tsx";
import { Scalar, TEXT } from "./scalar.tsx";
import { type FieldProps, focusOn, SheetContext, useSheet } from "./sheet.ts";

const HOLDERS = ["list", "named", "mapping"];

interface OptionsProps {
  form: GroupForm;
  path: Path;
  /** Those that are shown elsewhere. */
  without?: string[];
  /** Each option that holds others gets a card. */
  cards?: boolean;
  /** What they are the options of, where that is not plain to see. */
  owner?: string;
  /** The option that names their kind. If it holds others, it needs no label of its own. */
  kind?: string;
}

/** The options that are required, usual or given, and a way to add the others. */
export function Options({ form, path, without = [], cards, owner, kind }: OptionsProps) {
  const sheet = useSheet();
  const { forms } = useWorkspace();
  const [added, setAdded] = useState<string[]>([]);
  const tree = treeAt(sheet.root, path);
  const { short, options, required, usual } = form;
  const first = orderOf(form).filter((name) => required.includes(name) || usual.includes(name) || name === short);
  const given = keysOf(tree).filter((name) => !added.includes(name));
  const shown = [...new Set([...first, ...given, ...added])].filter((name) => !without.includes(name));
  const others = Object.keys(options).filter((name) => !shown.includes(name) && !without.includes(name));
  const formOf = (name: string): Form => (Object.hasOwn(options, name) ? options[name] : { is: "any" });
  const isCard = (name: string) => {
    const option = resolve(formOf(name), forms);
    return cards && !["scalar", "any"].includes(option.is === "list" ? option.of.is : option.is);
  };

  // A short form stays short until it gets a second option.
  const isShort = short !== undefined && tree?.is !== "map";
  const lengthen: Edit = isShort && !isEmpty(tree) ? wrap(path, short) : (text) => text;
  const inner: typeof sheet = {
    ...sheet,
    set(at, value, typing) {
      if (!isShort || at.length === path.length) return sheet.set(at, value, typing);
      sheet.edit(all(lengthen, set(at, value)), typing ? at : undefined);
    },
  };

  const field = (name: string) => {
    const at = isShort && name === short ? path : [...path, name];
    const member = memberOf(tree, name);
    const optional = !required.includes(name) && at !== path;
    const drop = () => {
      setAdded(added.filter((one) => one !== name));
      sheet.edit(remove(at));
      focusOn(path, "button[aria-haspopup=listbox]");
    };
    const removable = optional && !member?.inherited && (!first.includes(name) || member);
    const tools = removable && <Remove label={name} card={isCard(name)} onClick={drop} />;
    return (
      <sheet.Field
        key={name}
        form={formOf(name)}
        path={at}
        label={name}
        optional={optional}
        frame={
          isCard(name) ? "card" : name === kind && HOLDERS.includes(resolve(formOf(name), forms).is) ? "bare" : "row"
        }
        tools={tools}
      />
    );
  };
  const add = others.length > 0 && (
    <div>
      <Picker
        label={owner ? `Add an option to ${owner}` : "Add an option"}
        options={others.map((name) => [name, resolve(options[name], forms).doc])}
        onPick={(name) => {
          setAdded([...added, name]);
          focusOn([...path, name]);
        }}
      />
    </div>
  );
  const rows = shown.filter((name) => !isCard(name));
  const carded = cards && rows.length > 0;
  return (
    <SheetContext value={inner}>
      {carded ? (
        <Paper withBorder p="md">
          <Stack gap="sm">
            {rows.map(field)}
            {add}
          </Stack>
        </Paper>
      ) : (
        rows.map(field)
      )}
      {shown.filter(isCard).map(field)}
      {!carded && add}
    </SheetContext>
  );
}

export function Grouped({ form, ...spot }: FieldProps<GroupForm>) {
  const sheet = useSheet();
  const tree = treeAt(sheet.root, spot.path);
  if (!form.short && tree?.is === "scalar" && tree.text !== "") {
    const long = (
      <Button size="compact-xs" variant="subtle" onClick={() => sheet.set(spot.path, mapOf())}>
        Give its options in place of this
      </Button>
    );
    return <Scalar {...spot} form={{ ...TEXT, doc: form.doc }} below={<div>{long}</div>} />;
  }
  return (
    <Block
      {...spot}
      doc={form.doc}
      head={spot.frame === "bare" && spot.tools ? <b>{capital(spot.label)}</b> : undefined}
    >
      <Options form={form} path={spot.path} owner={spot.frame === "row" ? spot.label : undefined} />
    </Block>
  );
}

export const kindsIn = ({ kinds }: KindsForm) =>
  Object.entries(kinds).map(([name, { doc }]): [string, string?] => [name, doc]);

/** An endpoint, a step, a format or a system: first its kind, and then the options of that kind. */
export function Kinds({ form, ...spot }: FieldProps<KindsForm>) {
  const { path, label } = spot;
  const { by, short, kinds } = form;
  const sheet = useSheet();
  const { forms } = useWorkspace();
  const [picked, setPicked] = useState<string>();
  const tree = treeAt(sheet.root, path);
  const written = kindOf(form, tree);
  const kind = written ?? (by === "scheme" ? picked : undefined);

  function change(name: string) {
    setPicked(name);
    const keys = keysOf(tree);
    const unfit = keys.filter((key) => key !== written && !Object.hasOwn(kinds[name].options, key));
    const tidy = all(...unfit.map((key) => remove([...path, key])));
    if (name === written) return focusOn(path, "button[aria-haspopup=listbox]");
    if (by === "scheme")
      sheet.edit(all(tidy, written ? set(tree!.is === "map" ? [...path, short!] : path, "") : all()));
    else if (by === "value" && tree?.is !== "map") sheet.set(path, name);
    else if (by === "value") sheet.edit(all(tidy, set([...path, short!], name)));
    else if (!written) sheet.set([...path, name], blankOf(kinds[name].options[name], forms));
    else if (keys.includes(name)) sheet.edit(all(tidy, remove([...path, written])));
    else
      sheet.edit(
        all(tidy, rename([...path, written], name), set([...path, name], blankOf(kinds[name].options[name], forms))),
      );
    focusOn(by === "key" ? [...path, name] : path);
  }

  const group = kind === undefined ? undefined : kinds[kind];
  // A URL that is a variable shows no scheme, and needs none of the options that depend on one.
  const urlOnly: GroupForm = {
    is: "group",
    options: { url: { ...TEXT, doc: "Its address, or a variable that holds it, as `${ERP_URL}`." } },
    required: ["url"],
    usual: [],
  };
  const options = group ?? (by === "scheme" ? urlOnly : undefined);
  const head = (
    <>
      <Picker
        label={kind ? `Kind of ${label}` : "Choose a kind"}
        value={kind}
        options={kindsIn(form)}
        onPick={change}
      />
      <Note doc={group ? firstSentence(group.doc) : spot.frame === "card" ? undefined : form.doc} />
    </>
  );
  return (
    <Block {...spot} doc={form.doc} head={head} quiet={by === "scheme" && tree?.is !== "map"}>
      {options && (
        <Options
          key={by === "scheme" ? "" : kind}
          form={{ ...options, short }}
          kind={kind}
          owner={spot.frame === "row" ? label : undefined}
          path={path}
          without={by === "value" ? [short!] : []}
        />
      )}
    </Block>
  );
}
