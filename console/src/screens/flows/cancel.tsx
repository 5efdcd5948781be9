import { Text } from "@mantine/core";
import { ask, change } from "../../shared/api.ts";
import { Confirm } from "../../shared/confirm.tsx";
import { plural } from "../../shared/format.ts";
import { flowHref } from "../../shared/links.ts";
import { notify } from "../../shared/notify.ts";
import { usePreview } from "../../shared/preview.ts";
import { Loaded } from "../../shared/states.tsx";
import type { DialogProps } from "./trigger.tsx";

interface Cancelled {
  dropped: string[];
  terminated: number;
}

export function CancelDialog({ flow: { flow }, opened, onClose }: DialogProps) {
  const path = `${flowHref(flow)}/cancel`;
  const preview = usePreview(path, opened, (signal) => ask<Cancelled>("POST", path, { dryRun: true }, signal));
  const total = preview.data?.terminated ?? 0;
  async function cancel(): Promise<void> {
    const { dropped, terminated } = await change<Cancelled>("POST", path);
    notify(`Dropped ${plural(dropped.length, "pending run")}, and terminated ${plural(terminated, "message")}.`);
  }
  return (
    <Confirm
      opened={opened}
      onClose={onClose}
      title={`Cancel the runs of ${flow}`}
      action="Cancel the runs"
      danger
      typed={total > 1 ? String(total) : undefined}
      disabled={!preview.data}
      onConfirm={cancel}
    >
      <Loaded query={preview}>
        {({ dropped, terminated }) => (
          <Text size="sm">
            This will stop any reading that is under way, drop {plural(dropped.length, "pending run")}, and terminate{" "}
            {plural(terminated, "message")}. What has been delivered stays delivered. This cannot be undone.
          </Text>
        )}
      </Loaded>
    </Confirm>
  );
}
