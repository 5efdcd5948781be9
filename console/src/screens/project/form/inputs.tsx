import { Autocomplete, Combobox, Group, Textarea, type TextareaProps, useCombobox } from "@mantine/core";
import { ChevronsUpDown } from "lucide-react";
import type { KeyboardEvent } from "react";
import { accessOf, type ObjectField } from "./objects.ts";

export type InputProps = Pick<TextareaProps, "id" | "placeholder" | "error" | "autoComplete" | "spellCheck"> & {
  value: string;
  onType: (text: string) => void;
  onBlur: () => void;
};

/** Offers choices, and takes other text too, since any value may be a `${VAR}`. */
export function ChoiceInput({ choices, onType, ...rest }: InputProps & { choices: string[] }) {
  const typed = rest.value.toLowerCase();
  return (
    <Autocomplete
      {...rest}
      data={[...new Set(choices)].filter((one) => choices.includes(rest.value) || one.toLowerCase().includes(typed))}
      filter={({ options }) => options}
      onChange={onType}
      openOnFocus={false}
      rightSection={<ChevronsUpDown size={14} />}
      rightSectionPointerEvents="none"
      comboboxProps={{ shadow: "md", keepMounted: false }}
    />
  );
}

interface TextProps extends InputProps {
  /** Of `body`. They are offered after `body.`, and with `eager` in an empty field. */
  fields: ObjectField[];
  eager: boolean;
  /** Enter begins a new line. Shift+Enter always does. */
  lines: boolean;
}

/** Text or an expression, which grows to show all of it. */
export function GrowingInput({ fields, eager, lines, onType, onBlur, ...rest }: TextProps) {
  const box = useCombobox();
  const [, stem, begun = ""] = /^(.*\bbody)\.([\w$]*)$/s.exec(rest.value === "" && eager ? "body." : rest.value) ?? [];
  const offered = fields.filter(
    ({ name }) => stem && name !== begun && name.toLowerCase().startsWith(begun.toLowerCase()),
  );
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter" && !lines && !event.shiftKey) event.preventDefault();
  };
  const complete = (name: string) => {
    onType(stem + accessOf(name));
    box.closeDropdown();
  };
  return (
    <Combobox store={box} shadow="md" keepMounted={false} disabled={offered.length === 0} onOptionSubmit={complete}>
      <Combobox.Target withKeyboardNavigation={offered.length > 0} withAriaAttributes={offered.length > 0}>
        <Textarea
          {...rest}
          autosize
          maxRows={16}
          onKeyDown={onKeyDown}
          onClick={() => box.openDropdown()}
          onChange={({ currentTarget }) => {
            onType(currentTarget.value);
            box.resetSelectedOption();
            box.openDropdown();
          }}
          onBlur={() => {
            box.closeDropdown();
            onBlur();
          }}
        />
      </Combobox.Target>
      <Combobox.Dropdown>
        <Combobox.Options aria-label="Fields of the body" mah={240} style={{ overflowY: "auto" }}>
          {offered.map(({ name, type }) => (
            <Combobox.Option key={name} value={name}>
              <Group justify="space-between" ff="monospace" fz="xs" wrap="nowrap">
                <span>{name}</span>
                <span>{type}</span>
              </Group>
            </Combobox.Option>
          ))}
        </Combobox.Options>
      </Combobox.Dropdown>
    </Combobox>
  );
}
