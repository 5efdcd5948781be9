import { Button, Group, NativeSelect, Stack } from "@mantine/core";
import { CornerDownRight, WandSparkles } from "lucide-react";
import { createContext, use } from "react";
import { plural } from "../../../shared/format.ts";
import { useWorkspace } from "../draft/workspace.ts";
import { all, type Order, remove, set } from "../text/edits.ts";
import { keysOf, type Path, textAt, type Tree, treeAt } from "../text/tree.ts";
import { Inline, mapOf, type Value } from "../text/write.ts";
import classes from "./form.module.css";
import { Block, Faults, faultsAt, Note } from "./frame.tsx";
import { accessOf, bodyAt, fieldsOf, itemType, type ObjectField } from "./objects.ts";
import { Adder, NameInput, Remove } from "./parts.tsx";
import { EXPRESSION, Scalar, TEXT } from "./scalar.tsx";
import { focusOn, marker, SheetContext, type Spot, useSheet } from "./sheet.ts";

/** What the map gave for the sample, or why it failed, and at which field. */
export const ResultContext = createContext<{ result?: Tree; failure?: { path: Path; text: string } }>({});

const MODES: Record<string, { label: string; blank: Value }> = {
  expression: { label: "Expression", blank: "" },
  value: { label: "Constant", blank: new Inline([["value", ""]]) },
  fields: { label: "Nested fields", blank: mapOf(["fields", mapOf()]) },
  "each,map": { label: "Each, by a map", blank: mapOf(["each", ""], ["map", ""]) },
  "each,fields": { label: "Each, by fields", blank: mapOf(["each", ""], ["fields", mapOf()]) },
};

function modeOf(tree: Tree | undefined): string {
  const keys = keysOf(tree);
  if (keys.includes("each")) return keys.includes("fields") ? "each,fields" : "each,map";
  return keys.includes("fields") ? "fields" : tree?.is === "map" ? "value" : "expression";
}

interface Between {
  /** The objects that `body` is, and that the fields make. */
  from: string;
  to: string;
  result?: Tree;
}

/** The fields of a map, a `set` or the like. */
export function Mapping({ doc, ...spot }: Spot & { doc?: string }) {
  const { root } = useSheet();
  const workspace = useWorkspace();
  const { path } = spot;
  const map = path.at(-1) === "fields" ? treeAt(root, path.slice(0, -1)) : undefined;
  const from = textAt(map, "from") || bodyAt(workspace, root, path);
  return (
    <Block {...spot} doc={doc}>
      <Fields path={path} from={from} to={textAt(map, "to")} result={use(ResultContext).result} />
    </Block>
  );
}

function Fields({ path, from, to, result }: Between & { path: Path }) {
  const sheet = useSheet();
  const workspace = useWorkspace();
  const given = keysOf(treeAt(sheet.root, path));
  const targets = fieldsOf(workspace, to);
  const declared = targets.map(({ name }) => name);
  const order: Order = (at) => (at.length === path.length ? declared : undefined);
  const simple = (name: string) => name.toLowerCase().replace(/[\s_-]/g, "");
  const matches = targets.flatMap(({ name }) => {
    const source = given.includes(name)
      ? undefined
      : fieldsOf(workspace, from).find((one) => simple(one.name) === simple(name));
    return source ? [set([...path, name], `body${accessOf(source.name)}`, order)] : [];
  });
  const inner: typeof sheet = {
    ...sheet,
    set: (at, value, typing) => sheet.edit(set(at, value, order), typing ? at : undefined),
  };
  const names = [...new Set([...declared, ...given])];
  return (
    <SheetContext value={inner}>
      {names.map((name, index) => (
        <MapField
          key={index}
          path={[...path, name]}
          target={targets[index]}
          from={from}
          result={treeAt(result, [name])}
        />
      ))}
      <Group justify="space-between">
        <Adder
          noun="field"
          taken={names}
          onAdd={(name) => {
            sheet.set([...path, name], "");
            focusOn([...path, name]);
          }}
        />
        {matches.length > 0 && (
          <Button
            variant="default"
            size="xs"
            leftSection={<WandSparkles size={14} />}
            onClick={() => sheet.edit(all(...matches))}
          >
            Match {plural(matches.length, "field")} by name
          </Button>
        )}
      </Group>
    </SheetContext>
  );
}

function MapField({ path, target, from, result }: Omit<Between, "to"> & { path: Path; target?: ObjectField }) {
  const sheet = useSheet();
  const workspace = useWorkspace();
  const name = String(path.at(-1));
  const tree = treeAt(sheet.root, path);
  const mode = modeOf(tree);
  const listed = fieldsOf(workspace, from).find((field) => textAt(tree, "each") === `body${accessOf(field.name)}`);
  const needed = target && !target.optional && !treeAt(target.rules, ["default"]);
  const change = (next: string) => {
    const { blank } = MODES[next];
    const each = treeAt(tree, ["each"])?.text;
    sheet.set(
      path,
      each && next.startsWith("each") ? new Map([...(blank as Map<string, Value>), ["each", each]]) : blank,
    );
  };
  const { failure } = use(ResultContext);
  const fails = String(failure?.path) === String(path) && faultsAt(sheet, path, true).length === 0 && (
    <div className={classes.fault}>
      <CornerDownRight size={12} /> <span>With the sample: {failure!.text}</span>
    </div>
  );
  const gives = result?.is === "scalar" && (
    <div className={classes.gives} title="What the sample gives">
      <CornerDownRight size={12} /> <span>{result.style === "PLAIN" ? result.text : JSON.stringify(result.text)}</span>
    </div>
  );
  return (
    <div className={classes.mapField} {...marker(path)}>
      {target ? (
        <div className={classes.target}>
          <b>{name}</b>
          <span data-missing={(needed && !tree) || undefined}>
            {target.type}
            {target.optional ? "?" : needed && !tree ? ", required" : ""}
          </span>
        </div>
      ) : (
        <NameInput path={path} label={`Name of ${name}`} />
      )}
      <Stack gap={6} className={classes.source}>
        {mode === "expression" && (
          <Scalar
            form={EXPRESSION}
            path={path}
            label={name}
            frame="bare"
            optional={target !== undefined}
            body={from}
            below={fails || gives}
          />
        )}
        {mode !== "expression" && <Faults path={path} />}
        {mode === "value" && <sheet.Field form={{ is: "any" }} path={[...path, "value"]} label={name} frame="bare" />}
        {mode.startsWith("each") && (
          <Scalar
            form={EXPRESSION}
            path={[...path, "each"]}
            label={`${name}: for each of`}
            below={<Note doc="The items." />}
            frame="bare"
            body={from}
          />
        )}
        {mode === "each,map" && (
          <Scalar
            form={{ ...TEXT, names: "maps" }}
            path={[...path, "map"]}
            label={`${name}: the map`}
            below={<Note doc="The map for each item." />}
            frame="bare"
          />
        )}
      </Stack>
      <NativeSelect
        aria-label={`How ${name} is made`}
        classNames={{ root: classes.how, input: classes.mode }}
        value={mode}
        data={Object.entries(MODES).map(([value, { label }]) => ({ value, label }))}
        onChange={({ currentTarget }) => change(currentTarget.value)}
      />
      <div className={classes.tools}>{tree && <Remove label={name} onClick={() => sheet.edit(remove(path))} />}</div>
      {mode.endsWith("fields") && (
        <Stack gap="sm" role="group" aria-label={`Fields of ${name}`} className={`${classes.nested} ${classes.wide}`}>
          <Faults path={[...path, "fields"]} />
          <Fields
            path={[...path, "fields"]}
            from={mode === "fields" ? from : itemType(listed?.type ?? "")}
            to={itemType(target?.type ?? "")}
            result={result?.is === "list" ? treeAt(result, [0]) : result}
          />
        </Stack>
      )}
    </div>
  );
}
