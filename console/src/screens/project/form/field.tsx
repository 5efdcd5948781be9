import { Menu } from "@mantine/core";
import { Check, Shapes } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import type { ChoiceForm, Form } from "../../../../../src/admin/shapes/forms.ts";
import { useWorkspace } from "../draft/workspace.ts";
import { singular, withArticle } from "../places.ts";
import { set } from "../text/edits.ts";
import { type Path, treeAt } from "../text/tree.ts";
import { blankOf, orderIn, resolve, variantOf } from "./fit.ts";
import { Grouped, Kinds } from "./group.tsx";
import { List, Named } from "./list.tsx";
import { Mapping } from "./mapping.tsx";
import { ObjectFields } from "./object-fields.tsx";
import { Tool } from "./parts.tsx";
import { LITERAL, Scalar } from "./scalar.tsx";
import { type FieldProps, focusOn, type Sheet, SheetContext, useSheet } from "./sheet.ts";

const ANY: Form = { is: "any" };
const ANYTHING: Form[] = [LITERAL, { is: "list", of: ANY }, { is: "named", of: ANY }];

function Field({ form: given, ...spot }: FieldProps) {
  const form = resolve(given, useWorkspace().forms);
  switch (form.is) {
    case "scalar":
      return <Scalar form={form} {...spot} />;
    case "group":
      return <Grouped form={form} {...spot} />;
    case "kinds":
      return <Kinds form={form} {...spot} />;
    case "list":
      return <List form={form} {...spot} />;
    case "named":
      return form.of.is === "group" && form.of.short === "type" ? (
        <ObjectFields form={form} {...spot} />
      ) : (
        <Named form={form} {...spot} />
      );
    case "mapping":
      return <Mapping doc={form.doc} {...spot} />;
    case "choice":
      return <Choice form={form} {...spot} />;
    case "any":
      return (
        <Choice form={{ is: "choice", variants: ANYTHING, doc: form.doc }} plain={spot.frame === "bare"} {...spot} />
      );
  }
}

function nameOf(form: Form): string {
  if (form.is === "list") return "A list";
  if (form.is === "group") return `Options: ${Object.keys(form.options).slice(0, 3).join(", ")}…`;
  if (form.is !== "scalar") return "Names with values";
  if (form.names) return `The name of ${withArticle(singular(form.names))}`;
  return form.type === "flag" ? "True or false" : (form.choices?.join(", ") ?? "One value");
}

/** A value that may take several shapes. If it is `plain`, another is offered only while it is empty. */
function Choice({ form, plain, ...spot }: FieldProps<ChoiceForm> & { plain?: boolean }) {
  const { variants } = form;
  const sheet = useSheet();
  const { forms } = useWorkspace();
  const [picked, setPicked] = useState<Form>();
  const tree = treeAt(sheet.root, spot.path);
  // One fixed word, as `none`, is the exception.
  const likely = variants.find((one) => one.is !== "scalar" || one.choices?.length !== 1)!;
  const variant = variantOf(form, tree) ?? picked ?? likely;
  const pick = (one: Form) => {
    setPicked(one);
    if (one !== variant) sheet.set(spot.path, blankOf(one, forms));
    focusOn(spot.path);
  };
  const offers = !(plain && tree?.text);
  const tools = (offers || spot.tools) && (
    <>
      {offers && (
        <Menu position="bottom-end" shadow="md" returnFocus={false}>
          <Menu.Target>
            <Tool label={`Other forms of ${spot.label}`} icon={Shapes} />
          </Menu.Target>
          <Menu.Dropdown>
            {variants.map((one, index) => (
              <Menu.Item
                key={index}
                leftSection={<Check size={14} opacity={Number(one === variant)} />}
                onClick={() => pick(one)}
              >
                {nameOf(one)}
              </Menu.Item>
            ))}
          </Menu.Dropdown>
        </Menu>
      )}
      {spot.tools}
    </>
  );
  return <Field {...spot} form={{ ...variant, doc: form.doc ?? variant.doc }} tools={tools} />;
}

/** Lets the forms inside it change one file. A link may have `asked` for one of their fields. */
export function FileSheet({ file, asked, children }: { file: string; asked: Path; children: ReactNode }) {
  const workspace = useWorkspace();
  const order = orderIn(workspace.forms);
  const sheet: Sheet = {
    root: workspace.trees.get(file)?.tree,
    faults: workspace.check.faults.filter((fault) => fault.file === file),
    asked,
    edit: (edit, subject) => workspace.edit(file, edit, subject && JSON.stringify([file, subject])),
    set: (path, value, typing) => sheet.edit(set(path, value, order), typing ? path : undefined),
    Field,
  };
  useEffect(() => focusOn(asked, "input:not([name=name]), textarea"), [asked]);
  return <SheetContext value={sheet}>{children}</SheetContext>;
}
