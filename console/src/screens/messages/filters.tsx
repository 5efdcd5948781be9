import { Button, Group, NativeSelect, TextInput } from "@mantine/core";
import { Search } from "lucide-react";
import { STATES } from "../../../../src/admin/states.ts";
import { useDraft } from "../../shared/draft.ts";
import { FilterPill } from "../../shared/filter-pill.tsx";
import { exact } from "../../shared/format.ts";
import { usePulse } from "../../shared/pulse.ts";
import classes from "./messages.module.css";

export const NAMES = ["q", "state", "flow", "to", "code", "since", "until", "key", "search", "order"] as const;
export type Asked = Partial<Record<(typeof NAMES)[number], string>>;

const AGES = { "15m": "15 minutes", "1h": "hour", "24h": "24 hours", "7d": "7 days" };
// Links of other screens may set these, which have no field.
const PILLS = { key: "Key", search: "Text", since: "Received since", until: "Received before" } as const;

type Choice = { value: string; label: string } | string;

interface Props {
  asked: Asked;
  onChange: (changes: Asked) => void;
}

export function Filters({ asked, onChange }: Props) {
  const flows = usePulse().data?.flows ?? [];
  const stops = flows
    .filter(({ flow }) => flow === (asked.flow ?? flow))
    .flatMap(({ stops }) => stops.map(({ to }) => to));
  const [text, setText] = useDraft(asked.q);
  const [code, setCode] = useDraft(asked.code);
  const select = (name: keyof Asked, label: string, any: string, choices: Choice[]) => {
    const value = asked[name] ?? "";
    const known =
      value === "" || choices.some((choice) => (typeof choice === "string" ? choice : choice.value) === value);
    return (
      <NativeSelect
        label={label}
        size="xs"
        value={value}
        data={[
          { value: "", label: any },
          ...choices,
          ...(known ? [] : [{ value, label: name === "since" ? "As below" : value }]),
        ]}
        onChange={(event) => onChange({ [name]: event.currentTarget.value })}
      />
    );
  };
  const pills = (["key", "search", "since", "until"] as const).filter(
    (name) => asked[name] !== undefined && !(name === "since" && Object.hasOwn(AGES, asked.since!)),
  );
  return (
    <form
      role="search"
      aria-label="Messages"
      className={classes.form}
      onSubmit={(event) => {
        event.preventDefault();
        onChange({ q: text.trim(), code: code.trim() });
      }}
    >
      <Group gap="xs" wrap="nowrap">
        <TextInput
          aria-label="An id, a key or any text"
          placeholder="An id, a key such as an order number, or any text"
          leftSection={<Search size={16} />}
          flex={1}
          value={text}
          onChange={(event) => setText(event.currentTarget.value)}
          autoComplete="off"
          spellCheck={false}
        />
        <Button type="submit">Find</Button>
      </Group>
      <div className={classes.filters}>
        {select("state", "State", "Any", [{ value: "suspended,waiting", label: "unfinished" }, ...STATES])}
        {select(
          "flow",
          "Flow",
          "Any",
          flows.map(({ flow }) => flow),
        )}
        {select(
          "to",
          "Destination",
          "Any",
          [...new Set(stops)].filter((to): to is string => Boolean(to)),
        )}
        <TextInput
          label="Error code"
          size="xs"
          placeholder="Any"
          value={code}
          onChange={(event) => setCode(event.currentTarget.value)}
          onBlur={() => code.trim() !== (asked.code ?? "") && onChange({ code: code.trim() })}
          spellCheck={false}
        />
        {select(
          "since",
          "Received",
          "At any time",
          Object.entries(AGES).map(([value, age]) => ({ value, label: `In the last ${age}` })),
        )}
        {select("order", "Order", "Newest first", [{ value: "oldest", label: "Oldest first" }])}
      </div>
      {pills.length > 0 && (
        <Group gap="xs">
          {pills.map((name) => (
            <FilterPill
              key={name}
              name={PILLS[name]}
              value={/since|until/.test(name) ? moment(asked[name]!) : asked[name]!}
              onRemove={() => onChange({ [name]: "" })}
            />
          ))}
        </Group>
      )}
    </form>
  );
}

/** A time, or else an age such as 2h. */
function moment(text: string): string {
  return /^\d{4}-/.test(text) && !Number.isNaN(Date.parse(text)) ? exact(text) : `${text} ago`;
}
