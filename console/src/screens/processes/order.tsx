import { Checkbox, Text } from "@mantine/core";
import { useState } from "react";
import type { Outcome } from "../../../../src/admin/shapes/common.ts";
import type { InstanceQuery } from "../../../../src/admin/shapes/processes.ts";
import { ask, change } from "../../shared/api.ts";
import { notAfterNow } from "../../shared/bulk.tsx";
import { Confirm } from "../../shared/confirm.tsx";
import { count, plural } from "../../shared/format.ts";
import { notify } from "../../shared/notify.ts";
import { usePreview } from "../../shared/preview.ts";
import { Loaded } from "../../shared/states.tsx";

export type Action = "retry" | "terminate";
type Filter = InstanceQuery & { ids?: string[] };
/** `ticked`: the order's option is chosen to begin with. */
export type Give = (action: Action, filter: Filter, ticked?: boolean) => void;

const WORDS = {
  retry: {
    verb: "Retry",
    done: "Retried",
    effect: "Each goes on from where it stopped. No call that has been answered is made again.",
    option: "current",
    label: "Move to the current release",
    description:
      "For code that has been mended. An instance is suspended if that would not take the steps that it has taken.",
  },
  terminate: {
    verb: "Terminate",
    done: "Terminated",
    effect: "Each stops for good. This cannot be taken back.",
    option: "undo",
    label: "Undo its calls first",
    description: "Their undo flows run, in reverse order. Otherwise all that was done stays done.",
  },
} as const;

/** What gives orders for instances, and the dialog that shows how many each would take before it is given. */
export function useOrders(onDone?: () => void) {
  const [order, setOrder] = useState({ action: "retry" as Action, filter: {} as Filter, opened: false, ticked: false });
  const give: Give = (action, filter, ticked = false) => setOrder({ action, filter, opened: true, ticked });
  const close = () => setOrder({ ...order, opened: false });
  return {
    give,
    dialog: <Dialog {...order} onTick={(ticked) => setOrder({ ...order, ticked })} onClose={close} onDone={onDone} />,
  };
}

interface Props {
  action: Action;
  filter: Filter;
  opened: boolean;
  ticked: boolean;
  onTick: (ticked: boolean) => void;
  onClose: () => void;
  onDone?: () => void;
}

function Dialog({ action, filter: given, opened, ticked, onTick, onClose, onDone }: Props) {
  const { verb, done, effect, option, label, description } = WORDS[action];
  const path = `/processes/${action}`;
  const preview = usePreview([path, given, ticked], opened, async (signal) => {
    // It must not reach instances that start while the dialog is open.
    const filter = {
      ...given,
      [option]: ticked,
      all: true,
      until: given.ids ? undefined : await notAfterNow(given.until, signal),
    };
    return { ...(await ask<Outcome>("POST", path, { ...filter, dryRun: true }, signal)), filter };
  });
  const total = preview.data?.count ?? 0;
  const confirm = async () => {
    const outcome = await change<Outcome>("POST", path, preview.data!.filter);
    notify(`${done} ${plural(outcome.count, "instance")}.`);
    onDone?.();
  };
  return (
    <Confirm
      opened={opened}
      onClose={onClose}
      title={`${verb} instances`}
      action={total > 0 ? `${verb} ${plural(total, "instance")}` : verb}
      danger={action === "terminate"}
      typed={action === "terminate" && total > 1 ? String(total) : undefined}
      disabled={total === 0}
      onConfirm={confirm}
    >
      <Checkbox label={label} description={description} checked={ticked} onChange={() => onTick(!ticked)} />
      <Loaded query={preview}>
        {({ skipped }) => (
          <Text size="sm">
            {total === 0
              ? `There is no instance to ${action}.`
              : `This will ${action} ${plural(total, "instance")}. ${effect}`}
            {skipped > 0 && ` It leaves out ${count(skipped)} to which that does not apply.`}
          </Text>
        )}
      </Loaded>
    </Confirm>
  );
}
