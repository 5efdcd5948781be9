import { ActionIcon, Button, Code, Combobox, Group, Text, TextInput, useCombobox } from "@mantine/core";
import { ArrowDown, ArrowUp, ChevronDown, type LucideIcon, Plus, Trash2, X } from "lucide-react";
import { Fragment, useState } from "react";
import { move, rename } from "../text/edits.ts";
import type { Path } from "../text/tree.ts";
import classes from "./form.module.css";
import { focusOn, useSheet } from "./sheet.ts";

export const firstSentence = (doc = "") => /^[^]*?\.(?=\s+[A-Z`]|$)/.exec(doc)?.[0] ?? doc;

/** A declaration's doc text, of whose Markdown only code is marked. */
export function Doc({ text }: { text: string }) {
  const parts = text.replace(/\[([^\]]+)\]\([^)]*\)|\*\*/g, "$1").split("`");
  return parts.map((part, index) =>
    index % 2 ? (
      <Code key={index} className={classes.code}>
        {part}
      </Code>
    ) : (
      <Fragment key={index}>{part}</Fragment>
    ),
  );
}

interface ToolProps {
  label: string;
  icon: LucideIcon;
  onClick?: () => void;
  disabled?: boolean;
  name?: string;
}

export function Tool({ label, icon: Icon, ...rest }: ToolProps) {
  return (
    <ActionIcon variant="subtle" color="gray" aria-label={label} title={label} className={classes.tool} {...rest}>
      <Icon size={15} />
    </ActionIcon>
  );
}

/** On a `card`, a cross would seem to close it. */
export function Remove({ label, card, onClick }: { label: string; card?: boolean; onClick: () => void }) {
  return <Tool label={`Remove ${label}`} icon={card ? Trash2 : X} onClick={onClick} />;
}

interface MovesProps {
  path: Path;
  label: string;
  index: number;
  count: number;
  onMoved?: () => void;
}

export function Moves({ path, label, index, count, onMoved }: MovesProps) {
  const { edit } = useSheet();
  const go = (by: -1 | 1) => () => {
    edit(move(path, by));
    onMoved?.();
    const now = typeof path.at(-1) === "number" ? [...path.slice(0, -1), index + by] : path;
    focusOn(now, `[name=move${by}]:enabled`);
  };
  if (count < 2) return null;
  return (
    <>
      <Tool label={`Move ${label} up`} name="move-1" icon={ArrowUp} disabled={index === 0} onClick={go(-1)} />
      <Tool label={`Move ${label} down`} name="move1" icon={ArrowDown} disabled={index === count - 1} onClick={go(1)} />
    </>
  );
}

interface PickerProps {
  /** What is picked from, each with its doc text. */
  options: [name: string, doc?: string][];
  onPick: (name: string) => void;
  label: string;
  /** What is picked now. Without it, the picker adds something. */
  value?: string;
}

/** A button that opens a list, which typing narrows. */
export function Picker({ options, onPick, label, value }: PickerProps) {
  const [search, setSearch] = useState("");
  const box = useCombobox({ onDropdownOpen: () => box.focusSearchInput(), onDropdownClose: () => setSearch("") });
  const word = search.trim().toLowerCase();
  const rank = ([name, doc = ""]: PickerProps["options"][number]) =>
    [name.toLowerCase() === word, name.toLowerCase().includes(word), doc.toLowerCase().includes(word)].indexOf(true);
  const found = options.filter((option) => rank(option) >= 0).sort((a, b) => rank(a) - rank(b));
  const pick = (name: string) => {
    box.closeDropdown();
    onPick(name);
  };
  return (
    <Combobox store={box} width={420} position="bottom-start" shadow="md" keepMounted={false} onOptionSubmit={pick}>
      <Combobox.Target withAriaAttributes={false} withKeyboardNavigation={false}>
        <Button
          size="compact-sm"
          h={28}
          fz="sm"
          variant={value ? "light" : "subtle"}
          aria-label={value && `${label}: ${value}`}
          aria-haspopup="listbox"
          leftSection={value ? undefined : <Plus size={14} />}
          rightSection={value && <ChevronDown size={14} />}
          className={classes.picker}
          onClick={() => box.toggleDropdown()}
        >
          {value ?? label}
        </Button>
      </Combobox.Target>
      <Combobox.Dropdown maw="calc(100vw - 24px)">
        <Combobox.Search
          aria-label="Search"
          placeholder="Search"
          value={search}
          onChange={({ currentTarget }) => {
            setSearch(currentTarget.value);
            setTimeout(box.selectFirstOption);
          }}
          onKeyDown={(event) => {
            if (event.key !== "Escape" && event.key !== "Tab") return;
            event.preventDefault();
            box.closeDropdown();
            box.focusTarget();
          }}
        />
        <Combobox.Options mah={340} style={{ overflowY: "auto" }} aria-label={label}>
          {found.map(([name, doc]) => (
            <Combobox.Option key={name} value={name} aria-label={name} className={classes.option}>
              <b>{name}</b>
              <div>
                <Doc text={firstSentence(doc)} />
              </div>
            </Combobox.Option>
          ))}
        </Combobox.Options>
        {found.length === 0 && <Combobox.Empty>Nothing has that in its name or its description</Combobox.Empty>}
      </Combobox.Dropdown>
    </Combobox>
  );
}

/** A key of the user's choosing. It is renamed on leaving the field, since half a name may be another's. */
export function NameInput({ path, label }: { path: Path; label: string }) {
  const { edit } = useSheet();
  const name = String(path.at(-1));
  const [typed, setTyped] = useState<string>();
  const settle = () => {
    if (typed?.trim() && typed.trim() !== name) edit(rename(path, typed.trim()));
    setTyped(undefined);
  };
  return (
    <TextInput
      name="name"
      aria-label={label}
      classNames={{ input: classes.name }}
      value={typed ?? name}
      autoComplete="off"
      spellCheck={false}
      onChange={({ currentTarget }) => setTyped(currentTarget.value)}
      onBlur={settle}
      onKeyDown={({ key }) => key === "Enter" && settle()}
    />
  );
}

/** Asks for a name that is not yet `taken`. */
export function Adder({ noun, taken, onAdd }: { noun: string; taken: string[]; onAdd: (name: string) => void }) {
  const [typed, setTyped] = useState("");
  const name = typed.trim();
  const used = taken.includes(name);
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (!name || used) return;
        onAdd(name);
        setTyped("");
      }}
    >
      <Group gap="xs" wrap="nowrap">
        <TextInput
          aria-label={`New ${noun}`}
          placeholder={`New ${noun}`}
          w={176}
          value={typed}
          error={used}
          autoComplete="off"
          spellCheck={false}
          onChange={({ currentTarget }) => setTyped(currentTarget.value)}
        />
        <Button
          type="submit"
          variant="subtle"
          size="compact-sm"
          h={28}
          leftSection={<Plus size={14} />}
          aria-label={`Add the ${noun}`}
        >
          Add
        </Button>
        {used && (
          <Text size="xs" c="red" role="alert">
            That name is taken
          </Text>
        )}
      </Group>
    </form>
  );
}
