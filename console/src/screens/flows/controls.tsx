import { Button, Group, Text, type ButtonProps } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { Ban, CirclePlay, Pause, Play } from "lucide-react";
import { useState } from "react";
import { change } from "../../shared/api.ts";
import { Confirm } from "../../shared/confirm.tsx";
import { flowHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { notify, notifyFailure } from "../../shared/notify.ts";
import type { Folded } from "../../shared/syncs.ts";
import { CancelDialog } from "./cancel.tsx";
import { LogLevel } from "./log-level.tsx";
import { TriggerDialog } from "./trigger.tsx";

type Dialog = "pause" | "trigger" | "cancel";

/** What an operator can do with a flow. `compact` is for a row of the list. */
export function Controls({ flow, compact }: { flow: Folded; compact?: boolean }) {
  const { flow: name, state, runs, sync } = flow;
  const [dialog, setDialog] = useState<Dialog>();
  async function order(verb: "pause" | "resume"): Promise<void> {
    await change("POST", `${flowHref(name)}/${verb}`);
    notify(verb === "pause" ? `${name} is paused.` : `${name} goes on.`);
  }
  const resume = useMutation({ mutationFn: () => order("resume"), onError: notifyFailure });
  if (!useLogin().may("operate")) return null;

  const paused = state === "paused";
  const look: ButtonProps = compact ? { size: "compact-xs", variant: "subtle", color: "gray" } : { variant: "default" };
  const button = (label: string, Icon: typeof Play, onClick: () => void, more?: ButtonProps) => (
    <Button
      {...look}
      {...more}
      leftSection={<Icon size={compact ? 13 : 15} />}
      aria-label={compact ? `${label} ${name}` : undefined}
      onClick={onClick}
    >
      {label}
    </Button>
  );
  const shown = (wanted: Dialog) => ({ opened: dialog === wanted, onClose: () => setDialog(undefined) });
  return (
    <Group gap={compact ? 2 : "xs"} wrap={compact ? "nowrap" : "wrap"} justify={compact ? "flex-end" : undefined}>
      {!compact && !sync && <LogLevel flow={name} />}
      {runs && !compact && button("Cancel runs", Ban, () => setDialog("cancel"))}
      {runs && button("Run now", CirclePlay, () => setDialog("trigger"))}
      {paused
        ? button("Resume", Play, () => resume.mutate(), { variant: compact ? "light" : "filled", color: "indigo" })
        : button("Pause", Pause, () => setDialog("pause"))}
      <Confirm
        {...shown("pause")}
        title={`Pause ${name}`}
        action={`Pause the ${sync ? "sync" : "flow"}`}
        onConfirm={() => order("pause")}
      >
        <Text size="sm">
          Nothing is read or delivered until it is resumed, even after a restart. What is sent to it meanwhile is
          stored, and waits.
        </Text>
      </Confirm>
      {runs && <TriggerDialog flow={flow} {...shown("trigger")} />}
      {runs && !compact && <CancelDialog flow={flow} {...shown("cancel")} />}
    </Group>
  );
}
