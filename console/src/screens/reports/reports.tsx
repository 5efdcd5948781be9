import { ActionIcon, Button, Group, NativeSelect, Paper, SegmentedControl, Text } from "@mantine/core";
import { ChartColumn, ChevronLeft, ChevronRight, Download } from "lucide-react";
import { useLocation, useSearchParams } from "wouter";
import type { ReportRow } from "../../../../src/admin/shapes/report.ts";
import { useApi, withQuery, type Query } from "../../shared/api.ts";
import { Page } from "../../shared/page.tsx";
import { usePulse } from "../../shared/pulse.ts";
import { Empty, Loaded } from "../../shared/states.tsx";
import { boundsOf, periodWords, RANGES, type Range } from "./periods.ts";
import { Report } from "./report.tsx";

const BACK_MAX = 999;
const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export default function ReportsScreen() {
  const [, navigate] = useLocation();
  const [params] = useSearchParams();
  const flow = params.get("flow") || undefined;
  const range = (Object.keys(RANGES).find((name) => name === params.get("range")) ?? "24h") as Range;
  const back = Math.min(BACK_MAX, Math.max(0, Math.floor(Number(params.get("back")) || 0)));
  const hrefOf = (changes: Query) => withQuery("/reports", { flow, range, back: back || undefined, ...changes });
  const go = (changes: Query) => navigate(hrefOf(changes), { replace: true });

  const { by } = RANGES[range];
  const bounds = boundsOf(range, back);
  const scope = { flow, since: new Date(bounds[0]).toISOString(), until: new Date(bounds.at(-1)!).toISOString() };
  const query = useApi<ReportRow[]>("/report", { ...scope, by, timezone }, back === 0 ? 60_000 : undefined);
  const flows = new Set([...(usePulse().data?.flows.map(({ flow }) => flow) ?? []), ...(flow ? [flow] : [])]);
  const download = (label: string, path: string, query: Query) => (
    <Button
      component="a"
      href={withQuery(`/api${path}`, { ...query, format: "csv" })}
      download
      variant="default"
      leftSection={<Download size={15} />}
    >
      {label}
    </Button>
  );
  return (
    <Page
      title="Reports"
      actions={
        <>
          {download("Every outcome as CSV", "/journal", scope)}
          {download("This report as CSV", "/report", { ...scope, by, timezone })}
        </>
      }
    >
      <Group gap="xs">
        <NativeSelect
          aria-label="Flow"
          w={210}
          value={flow ?? ""}
          data={[{ value: "", label: "All flows" }, ...flows]}
          onChange={(event) => go({ flow: event.currentTarget.value })}
        />
        <SegmentedControl
          aria-label="Range"
          value={range}
          data={Object.entries(RANGES).map(([value, { label }]) => ({ value, label }))}
          onChange={(range) => go({ range, back: undefined })}
        />
        <Group gap="xs" ml="auto" wrap="nowrap">
          <Text size="xs" c="dimmed">
            {periodWords(by, bounds[0])} to {back === 0 ? "now" : periodWords(by, bounds.at(by === "day" ? -2 : -1)!)} (
            {timezone})
          </Text>
          <ActionIcon.Group>
            <ActionIcon variant="default" size={36} aria-label="Earlier" onClick={() => go({ back: back + 1 })}>
              <ChevronLeft size={16} />
            </ActionIcon>
            <ActionIcon
              variant="default"
              size={36}
              aria-label="Later"
              disabled={back === 0}
              onClick={() => go({ back: back - 1 || undefined })}
            >
              <ChevronRight size={16} />
            </ActionIcon>
          </ActionIcon.Group>
        </Group>
      </Group>
      <Loaded query={query}>
        {(rows) =>
          rows.length > 0 ? (
            <Report rows={rows} by={by} bounds={bounds} flow={flow} hrefOf={(flow) => hrefOf({ flow })} />
          ) : (
            <Paper withBorder>
              <Empty icon={ChartColumn} title="Nothing happened in this time">
                {flow ? "Choose a longer range, or another flow." : "Messages are counted here as they come and go."}
              </Empty>
            </Paper>
          )
        }
      </Loaded>
    </Page>
  );
}
