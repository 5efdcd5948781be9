import { NativeSelect, Text } from "@mantine/core";
import { useState } from "react";
import type { Outcome } from "../../../../src/admin/shapes/common.ts";
import type { Overview } from "../../../../src/admin/shapes/overview.ts";
import type { LiveSync } from "../../../../src/admin/shapes/syncs.ts";
import { ask, change } from "../../shared/api.ts";
import { Confirm } from "../../shared/confirm.tsx";
import { count, plural } from "../../shared/format.ts";
import { notify } from "../../shared/notify.ts";
import { usePreview } from "../../shared/preview.ts";
import { Loaded } from "../../shared/states.tsx";

interface Props {
  sync: LiveSync;
  filter: object;
  opened: boolean;
  onClose: () => void;
  onDone: () => void;
}

const PATH = "/conflicts/resolve";

/** Takes one member's side in all the conflicts that match, after a dry run. */
export function SettleAll({ sync: { sync, members }, filter, opened, onClose, onDone }: Props) {
  const [take, setTake] = useState(members[0].member);
  const preview = usePreview([sync, filter, take], opened, async (signal) => {
    // It must not reach a conflict that begins while the dialog is open.
    const { at: until } = await ask<Overview>("GET", "/overview", undefined, signal);
    const order = { sync, ...filter, take, until };
    return { order, ...(await ask<Outcome>("POST", PATH, { ...order, dryRun: true }, signal)) };
  });
  const total = preview.data?.count ?? 0;
  async function settle(): Promise<void> {
    const outcome = await change<Outcome>("POST", PATH, preview.data!.order);
    notify(`Settled ${plural(outcome.count, "conflict")}.`);
    onDone();
  }
  return (
    <Confirm
      opened={opened}
      onClose={onClose}
      title="Settle conflicts"
      action={total > 0 ? `Settle ${plural(total, "conflict")}` : "Settle"}
      typed={total > 1 ? String(total) : undefined}
      disabled={total === 0}
      onConfirm={settle}
    >
      <NativeSelect
        label="Take the side of"
        value={take}
        data={members.map(({ member }) => member)}
        onChange={(event) => setTake(event.currentTarget.value)}
      />
      <Loaded query={preview}>
        {({ skipped }) => (
          <Text size="sm">
            In {plural(total, "conflict")}, the other members will be given what {take} has. Where {take} has deleted a
            record, they will lose it too.
            {skipped > 0 &&
              ` It leaves out ${count(skipped)} that are doubtful matches, or in which ${take} has no part.`}
          </Text>
        )}
      </Loaded>
    </Confirm>
  );
}
