import { Button, Group, NativeSelect, TextInput } from "@mantine/core";
import { Search } from "lucide-react";
import { INSTANCE_STATES, LIVE_STATES } from "../../../../src/store/instances.ts";
import { useDraft } from "../../shared/draft.ts";
import { FilterPill } from "../../shared/filter-pill.tsx";

export const NAMES = ["key", "process", "state", "code", "release", "order"] as const;
export type Asked = Partial<Record<(typeof NAMES)[number], string>>;

export const UNFINISHED = LIVE_STATES.join();
// Links of other screens set these, which have no field.
const PILLS = { code: "Error code", release: "Release" } as const;

interface Props {
  asked: Asked;
  processes: string[];
  onChange: (changes: Asked) => void;
}

export function Filters({ asked, processes, onChange }: Props) {
  const [key, setKey] = useDraft(asked.key);
  const select = (name: keyof Asked, label: string, choices: Record<string, string>, plain: readonly string[] = []) => {
    const value = asked[name] ?? "";
    const values = new Set([...Object.keys(choices), ...plain, value]);
    return (
      <NativeSelect
        label={label}
        flex="1 1 130px"
        value={value}
        data={Array.from(values, (value) => ({ value, label: Object.hasOwn(choices, value) ? choices[value] : value }))}
        onChange={(event) => onChange({ [name]: event.currentTarget.value })}
      />
    );
  };
  const pills = (["code", "release"] as const).filter((name) => asked[name] !== undefined);
  return (
    <form
      role="search"
      aria-label="Instances"
      onSubmit={(event) => {
        event.preventDefault();
        onChange({ key: key.trim() });
      }}
    >
      <Group gap="xs" align="flex-end">
        <Group gap="xs" align="flex-end" wrap="nowrap" flex="3 1 280px">
          <TextInput
            label="Key"
            placeholder="Such as an order number"
            leftSection={<Search size={16} />}
            flex={1}
            value={key}
            onChange={(event) => setKey(event.currentTarget.value)}
            autoComplete="off"
            spellCheck={false}
          />
          <Button type="submit">Find</Button>
        </Group>
        {select("process", "Process", { "": "Any" }, processes)}
        {select("state", "State", { "": "Any", [UNFINISHED]: "unfinished" }, INSTANCE_STATES)}
        {select("order", "Order", { "": "Newest first", oldest: "Oldest first" })}
      </Group>
      {pills.length > 0 && (
        <Group gap="xs" mt="sm">
          {pills.map((name) => (
            <FilterPill key={name} name={PILLS[name]} value={asked[name]!} onRemove={() => onChange({ [name]: "" })} />
          ))}
        </Group>
      )}
    </form>
  );
}
