import { Button } from "@mantine/core";
import { CircleAlert, ListTree, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import { NewDefinition, NewFile } from "./dialogs.tsx";
import { type Definition, sectionsOf, settingsOf, useWorkspace } from "./draft/workspace.ts";
import { Tool } from "./form/parts.tsx";
import { capital, definitionHref, settingHref, singular, textHref } from "./places.ts";
import classes from "./project.module.css";
import { type Path, readTree, startsWith, treeAt } from "./text/tree.ts";

/** All that the project defines, and its files. */
export function Outline() {
  const { forms, definitions, check, draft, texts, trees } = useWorkspace();
  const [here] = useLocation();
  const [query] = useSearchParams();
  const [adding, setAdding] = useState<string>();
  const [shown, setShown] = useState(false);
  const faulty = (path: Path) => check.faults.some((fault) => startsWith(fault.path, path));
  const changed = ({ section, name, file, tree }: Definition) => {
    const base = draft.find(({ path }) => path === file)?.baseText;
    if (base === undefined) return false;
    const old = treeAt(readTree(base ?? ""), [section, name]);
    return !old || base!.slice(old.start, old.end) !== trees.get(file)!.text.slice(tree.start, tree.end);
  };
  const entry = (name: string, href: string, marks: { faulty: boolean; changed?: boolean }, file?: boolean) => {
    const current = file ? here === "/project" && query.get("file") === name : here === decodeURI(href.split("?")[0]);
    return (
      <Link
        key={href}
        href={href}
        className={classes.entry}
        aria-current={current ? "page" : undefined}
        title={name}
        onClick={() => setShown(false)}
      >
        <span>{name}</span>
        {marks.faulty ? (
          <CircleAlert size={14} role="img" aria-label="has faults" />
        ) : (
          marks.changed && <i role="img" aria-label="changed" />
        )}
      </Link>
    );
  };
  const part = (title: string, entries: ReactNode, adds?: string) => (
    <div key={title} role="group" aria-label={capital(title)}>
      <div className={classes.heading}>
        {capital(title)}
        {adds && <Tool label={`New ${singular(adds)}`} icon={Plus} onClick={() => setAdding(adds)} />}
      </div>
      {entries}
    </div>
  );
  const close = () => {
    setAdding(undefined);
    setShown(false);
  };
  return (
    <nav aria-label="Project" className={classes.outline} data-shown={shown || undefined}>
      <Button
        variant="default"
        className={classes.opener}
        leftSection={<ListTree size={15} />}
        aria-expanded={shown}
        onClick={() => setShown(!shown)}
      >
        Definitions and files
      </Button>
      {sectionsOf(forms).map((section) =>
        part(
          section,
          definitions
            .filter((one) => one.section === section)
            .map((one) =>
              entry(one.name, definitionHref(section, one.name), {
                faulty: faulty([section, one.name]),
                changed: changed(one),
              }),
            ),
          section,
        ),
      )}
      {part(
        "settings",
        settingsOf(forms).map((name) => entry(capital(name), settingHref(name), { faulty: faulty([name]) })),
      )}
      {part(
        "files",
        [...texts.keys()].map((path) =>
          entry(
            path,
            textHref(path),
            { faulty: check.faults.some(({ file }) => file === path), changed: draft.some((one) => one.path === path) },
            true,
          ),
        ),
        "files",
      )}
      {adding === "files" ? <NewFile onClose={close} /> : adding && <NewDefinition section={adding} onClose={close} />}
    </nav>
  );
}
