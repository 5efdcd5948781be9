import { Button, Checkbox, Stack, Table } from "@mantine/core";
import { ChevronDown, ChevronRight } from "lucide-react";
import { useState } from "react";
import type { GroupForm, NamedForm, ScalarForm } from "../../../../../src/admin/shapes/forms.ts";
import { Sideways } from "../../../shared/page.tsx";
import { useWorkspace } from "../draft/workspace.ts";
import { all, remove, set } from "../text/edits.ts";
import { keysOf, type Path, startsWith, treeAt } from "../text/tree.ts";
import { Typed } from "../text/write.ts";
import classes from "./form.module.css";
import { Block, Faults, faultsAt } from "./frame.tsx";
import { Options } from "./group.tsx";
import { fieldOf } from "./objects.ts";
import { Adder, Moves, NameInput, Remove } from "./parts.tsx";
import { Scalar } from "./scalar.tsx";
import { type FieldProps, marker, useSheet } from "./sheet.ts";

/** An object's fields, as a table. */
export function ObjectFields({ form, ...spot }: FieldProps<NamedForm>) {
  const { path } = spot;
  const sheet = useSheet();
  const names = keysOf(treeAt(sheet.root, path));
  return (
    <Block {...spot} doc="Each has a type, and may have rules. Fields that are not listed pass through untouched.">
      {names.length > 0 && (
        <Sideways>
          <Table className={classes.fields} horizontalSpacing={4} verticalSpacing={4} withRowBorders={false}>
            <Table.Thead>
              <Table.Tr>
                <Table.Th w="27%">Name</Table.Th>
                <Table.Th w="23%">Type</Table.Th>
                <Table.Th w={68}>Optional</Table.Th>
                <Table.Th colSpan={2}>Rules</Table.Th>
              </Table.Tr>
            </Table.Thead>
            {names.map((name, index) => (
              <FieldRow
                key={index}
                form={form.of as GroupForm}
                path={[...path, name]}
                index={index}
                count={names.length}
              />
            ))}
          </Table>
        </Sideways>
      )}
      <Adder noun="field" taken={names} onAdd={(name) => sheet.set([...path, name], "string")} />
    </Block>
  );
}

function FieldRow({ form, path, index, count }: { form: GroupForm; path: Path; index: number; count: number }) {
  const sheet = useSheet();
  const objects = useWorkspace().namesIn("objects");
  const name = String(path.at(-1));
  const { type, optional, rules } = fieldOf(name, treeAt(sheet.root, path)!);
  const typePath = rules.is === "map" ? [...path, "type"] : path;
  const given = keysOf(rules).filter((key) => key !== "type");
  const [toggled, setToggled] = useState<{ name: string; open: boolean }>();
  const wanted = [sheet.asked, ...faultsAt(sheet, path, true).map((fault) => fault.path)];
  const open =
    toggled?.name === name ? toggled.open : wanted.some((at) => given.some((key) => startsWith(at, [...path, key])));

  const typeForm = form.options.type as ScalarForm;
  const plain = typeForm.choices!.filter((choice) => !choice.endsWith("?"));
  const choices = [...plain, ...objects, ...[...objects, ...plain].map((item) => `${item}[]`)];
  const written = treeAt(sheet.root, typePath);
  const mark = written?.text.endsWith("?") ? "?" : "";
  const setOptional = (now: boolean) =>
    sheet.edit(all(remove([...path, "optional"]), set(typePath, new Typed(type + (now ? "?" : ""), written?.style))));
  const summary = given.map((key) => {
    const { is, text, members } = treeAt(rules, [key])!;
    return `${key} ${is === "scalar" ? text : members.map(({ value }) => value.text).join(", ")}`;
  });

  return (
    <Table.Tbody {...marker(path)}>
      <Table.Tr>
        <Table.Td>
          <NameInput path={path} label={`Name of ${name}`} />
        </Table.Td>
        <Table.Td>
          <Scalar
            form={{ ...typeForm, choices }}
            path={typePath}
            label={`Type of ${name}`}
            frame="bare"
            text={type}
            onType={({ text, style }) =>
              sheet.set(typePath, new Typed(text.endsWith("?") ? text : text + mark, style), true)
            }
          />
        </Table.Td>
        <Table.Td>
          <Checkbox
            mt={8}
            ml={14}
            aria-label={`${name} is optional`}
            checked={optional}
            onChange={({ currentTarget }) => setOptional(currentTarget.checked)}
          />
        </Table.Td>
        <Table.Td className={classes.rules}>
          <Button
            variant="subtle"
            color="gray"
            size="compact-sm"
            h={36}
            maw="100%"
            fw={400}
            aria-label={`Rules of ${name}: ${summary.join("; ") || "none"}`}
            aria-expanded={open}
            leftSection={open ? <ChevronDown size={14} /> : <ChevronRight size={14} />}
            onClick={() => setToggled({ name, open: !open })}
          >
            <span>{summary.join("; ") || "none"}</span>
          </Button>
        </Table.Td>
        <Table.Td w={96}>
          <div className={classes.tools}>
            <Moves path={path} label={name} index={index} count={count} />
            <Remove label={name} onClick={() => sheet.edit(remove(path))} />
          </div>
        </Table.Td>
      </Table.Tr>
      {(open || (typePath !== path && faultsAt(sheet, path).length > 0)) && (
        <Table.Tr>
          <Table.Td colSpan={5}>
            <Stack gap="sm" mb="xs" role="group" aria-label={`Rules of ${name}`} className={classes.nested}>
              {typePath !== path && <Faults path={path} />}
              {open && (
                <Options
                  form={form}
                  path={path}
                  without={["type", ...(given.includes("optional") ? [] : ["optional"])]}
                />
              )}
            </Stack>
          </Table.Td>
        </Table.Tr>
      )}
    </Table.Tbody>
  );
}
