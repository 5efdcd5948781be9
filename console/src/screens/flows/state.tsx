import { Group } from "@mantine/core";
import type { LiveFlow } from "../../../../src/admin/shapes/overview.ts";
import { StateBadge } from "../../shared/badge.tsx";
import { isDown } from "../../shared/trouble.ts";

export function FlowState({ flow }: { flow: LiveFlow }) {
  const down = isDown(flow);
  return (
    <Group gap={4} wrap="nowrap">
      {(flow.state === "paused" || !down) && <StateBadge state={flow.state} />}
      {down && <StateBadge state="down" />}
    </Group>
  );
}
