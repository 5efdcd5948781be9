import { Button, Menu } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { ScrollText } from "lucide-react";
import type { FlowLog } from "../../../../src/admin/shapes/logs.ts";
import { change, useApi } from "../../shared/api.ts";
import { flowHref } from "../../shared/links.ts";
import { notifyFailure } from "../../shared/notify.ts";
import { Time } from "../../shared/time.tsx";

/** Has the hub's log tell more of one flow, for a while. */
export function LogLevel({ flow }: { flow: string }) {
  const path = `${flowHref(flow)}/log`;
  const { level, until } = useApi<FlowLog>(path, undefined, 30_000).data ?? {};
  const { mutate } = useMutation({
    mutationFn: (level?: string) => (level ? change("PUT", path, { level, for: "15m" }) : change("DELETE", path)),
    onError: notifyFailure,
  });
  return (
    <Menu position="bottom-end" withinPortal={false} withInitialFocusPlaceholder={false}>
      <Menu.Target>
        <Button variant={until ? "light" : "default"} leftSection={<ScrollText size={15} />}>
          {until ? (
            <span>
              Log: {level}, ends <Time at={until} />
            </span>
          ) : (
            "Log more"
          )}
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Item onClick={() => mutate("debug")}>Debug, for 15 minutes</Menu.Item>
        <Menu.Item onClick={() => mutate("trace")}>Trace, for 15 minutes</Menu.Item>
        {until && <Menu.Item onClick={() => mutate(undefined)}>Back to the usual level</Menu.Item>}
      </Menu.Dropdown>
    </Menu>
  );
}
