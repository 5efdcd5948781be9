import { Button, CloseButton, Group, Text, TextInput } from "@mantine/core";
import { Plus } from "lucide-react";
import { useState } from "react";
import type { LiveFlow } from "../../../../src/admin/shapes/overview.ts";
import { change } from "../../shared/api.ts";
import { Confirm } from "../../shared/confirm.tsx";
import { flowHref } from "../../shared/links.ts";
import { notify } from "../../shared/notify.ts";

export interface DialogProps {
  flow: LiveFlow;
  opened: boolean;
  onClose: () => void;
}

/** Asks for the params that the source takes, and for any that the flow's expressions may read. */
export function TriggerDialog({ flow: { flow, params: known, state }, opened, onClose }: DialogProps) {
  const [values, setValues] = useState<Map<string, string>>(new Map());
  const [others, setOthers] = useState<[name: string, value: string][]>([]);
  const given = [...[...values].filter(([, value]) => value !== ""), ...others.filter(([name]) => name !== "")];
  const twice = (name: string) => given.filter(([other]) => other === name).length > 1;
  async function trigger(): Promise<void> {
    await change("POST", `${flowHref(flow)}/trigger`, { params: Object.fromEntries(given) });
    notify(state === "paused" ? `${flow} will run once it is resumed.` : `A run of ${flow} has been started.`);
  }
  return (
    <Confirm
      opened={opened}
      onClose={onClose}
      title={`Run ${flow} now`}
      action="Start the run"
      disabled={given.some(([name]) => twice(name))}
      onConfirm={trigger}
    >
      <Text size="sm">
        Its source is read once, after any run that is under way.
        {state === "paused" && " The flow is paused, so the run waits until it is resumed."}
      </Text>
      {known.map(({ name, required }, index) => (
        <TextInput
          key={name}
          label={name}
          required={required}
          data-autofocus={index === 0 || undefined}
          value={values.get(name) ?? ""}
          onChange={(event) => setValues(new Map(values).set(name, event.currentTarget.value))}
        />
      ))}
      {others.map(([name, value], index) => (
        <Group key={index} gap="xs" wrap="nowrap" align="flex-start">
          <TextInput
            aria-label={`Name of param ${index + 1}`}
            placeholder="Name"
            autoFocus
            error={twice(name) && "It is given twice"}
            value={name}
            onChange={(event) => setOthers(others.with(index, [event.currentTarget.value.trim(), value]))}
          />
          <TextInput
            aria-label={`Value of param ${index + 1}`}
            placeholder="Value"
            flex={1}
            value={value}
            onChange={(event) => setOthers(others.with(index, [name, event.currentTarget.value]))}
          />
          <CloseButton
            mt={4}
            aria-label={`Remove param ${index + 1}`}
            onClick={() => setOthers(others.toSpliced(index, 1))}
          />
        </Group>
      ))}
      <div>
        <Button
          size="compact-sm"
          variant="subtle"
          leftSection={<Plus size={14} />}
          onClick={() => setOthers([...others, ["", ""]])}
        >
          Add a param
        </Button>
      </div>
    </Confirm>
  );
}
