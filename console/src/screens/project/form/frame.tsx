import { Group, Paper, Stack, Text } from "@mantine/core";
import { CircleAlert, Link2 } from "lucide-react";
import type { ReactNode } from "react";
import { sentence } from "../../../shared/explain.ts";
import { Section } from "../../../shared/page.tsx";
import { capital } from "../places.ts";
import { memberOf, type Path, startsWith, treeAt } from "../text/tree.ts";
import classes from "./form.module.css";
import { Doc } from "./parts.tsx";
import { marker, type Sheet, type Spot, useSheet } from "./sheet.ts";

/** The faults at a path, and with `deep`, those beneath it. */
export function faultsAt({ faults }: Sheet, path: Path, deep = false) {
  return faults.filter((fault) => startsWith(fault.path, path) && (deep || fault.path.length === path.length));
}

export function Faults({ path, deep, id }: { path: Path; deep?: boolean; id?: string }) {
  const faults = faultsAt(useSheet(), path, deep);
  if (faults.length === 0) return null;
  return (
    <div id={id}>
      {faults.map(({ message, remedy }, index) => (
        <div key={index} className={classes.fault}>
          <CircleAlert size={14} />
          <span>
            {/* The form says already which field it is. */}
            {sentence(message.replace(/^(map|flow) [^:]+: /, ""))}
            {remedy && <span className={classes.remedy}>{remedy}</span>}
          </span>
        </div>
      ))}
    </div>
  );
}

/** Says so where a value is written at an anchor. */
export function Shared({ path }: { path: Path }) {
  const member = memberOf(treeAt(useSheet().root, path.slice(0, -1)), path.at(-1)!);
  if (!member?.inherited && !member?.value.alias) return null;
  return (
    <Text component="div" className={classes.note}>
      <Link2 size={12} /> From {member.value.alias ? `*${member.value.alias}` : "an anchor, by <<"}. A change here
      applies here alone.
    </Text>
  );
}

export function Note({ doc, id }: { doc?: string; id?: string }) {
  if (!doc) return null;
  return (
    <div id={id} className={classes.note}>
      <Doc text={doc} />
    </div>
  );
}

/** A label, and beside it one input. */
export function Row({
  path,
  label,
  frame,
  tools,
  htmlFor,
  children,
}: Spot & { htmlFor?: string; children: ReactNode }) {
  const row = (
    <div className={frame === "bare" ? classes.bare : classes.row} {...marker(path)}>
      {frame !== "bare" && (
        <label className={classes.label} htmlFor={htmlFor}>
          {label}
        </label>
      )}
      <div className={classes.value}>{children}</div>
      {(tools || frame !== "bare") && <div className={classes.tools}>{tools}</div>}
    </div>
  );
  if (frame !== "card") return row;
  return (
    <Paper withBorder p="md">
      {row}
    </Paper>
  );
}

interface BlockProps extends Spot {
  doc?: string;
  /** What kind of thing it is, before its options. */
  head?: ReactNode;
  /** What it holds has the same path, and tells of the faults there. */
  quiet?: boolean;
  children?: ReactNode;
}

/** The frame of a value that holds others. */
export function Block({ path, label, frame = "row", tools, doc, head, quiet, children }: BlockProps) {
  const body = (
    <>
      {!quiet && <Shared path={path} />}
      {!quiet && <Faults path={path} />}
      {children}
    </>
  );
  if (frame === "card")
    return (
      <div {...marker(path)}>
        <Section
          title={capital(label)}
          about={doc && <Doc text={doc} />}
          actions={tools && <div className={classes.tools}>{tools}</div>}
        >
          <Stack gap="sm">
            {head && <div className={classes.head}>{head}</div>}
            {body}
          </Stack>
        </Section>
      </div>
    );
  const shown = frame === "row";
  return (
    <div role="group" aria-label={label} className={classes.block} {...marker(path)}>
      {(shown || head || tools) && (
        <div className={shown ? classes.row : classes.bare}>
          {shown && <div className={classes.label}>{label}</div>}
          <div className={classes.head}>{head ?? <Note doc={doc} />}</div>
          <Group className={classes.tools}>{tools}</Group>
        </div>
      )}
      <Stack gap="sm" className={shown ? classes.nested : undefined}>
        {body}
      </Stack>
    </div>
  );
}
