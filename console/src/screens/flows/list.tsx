import { Anchor, Center, Group, Paper, Table, Text } from "@mantine/core";
import { SearchX, Workflow } from "lucide-react";
import { Link } from "wouter";
import type { FlowRow } from "../../../../src/admin/shapes/flows.ts";
import type { LiveSync } from "../../../../src/admin/shapes/syncs.ts";
import { ActionsHeading } from "../../shared/actions-heading.tsx";
import { useApi } from "../../shared/api.ts";
import { StateBadge } from "../../shared/badge.tsx";
import { Count } from "../../shared/count.tsx";
import { sourceWords } from "../../shared/ends.ts";
import { useFlowFilter } from "../../shared/flow-filter.tsx";
import { list, plural, rate } from "../../shared/format.ts";
import { conflictsHref, flowHref, messagesHref, syncHref } from "../../shared/links.ts";
import { Page, Sideways } from "../../shared/page.tsx";
import { usePages } from "../../shared/pager.tsx";
import { LIVE_MS, usePulse } from "../../shared/pulse.ts";
import { Empty, Loaded } from "../../shared/states.tsx";
import { foldSyncs, type Folded } from "../../shared/syncs.ts";
import { Time } from "../../shared/time.tsx";
import { Controls } from "./controls.tsx";
import { scheduleWords } from "./schedule-words.ts";
import { Instances } from "./instances.tsx";
import { FlowState } from "./state.tsx";

const PAGE = 50;

export default function FlowsScreen() {
  const pulse = usePulse(LIVE_MS);
  const { found, controls } = useFlowFilter(pulse.data ? foldSyncs(pulse.data) : []);
  return (
    <Page title="Flows" actions={controls}>
      <Loaded query={pulse}>
        {({ flows }) =>
          found.length > 0 ? (
            <FlowTable flows={found} />
          ) : (
            <Paper withBorder>
              <Empty
                icon={flows.length > 0 ? SearchX : Workflow}
                title={flows.length > 0 ? "No flow matches" : "The project has no flows yet"}
              />
            </Paper>
          )
        }
      </Loaded>
    </Page>
  );
}

function FlowTable({ flows }: { flows: Folded[] }) {
  // It counts each flow's last run, so it is asked for far less often than the overview.
  const rows = new Map(useApi<FlowRow[]>("/flows", undefined, 15_000).data?.map((row) => [row.flow, row]));
  const { shown, pager } = usePages(flows, PAGE);
  return (
    <>
      <Paper withBorder>
        <Sideways>
          <Table miw={900} highlightOnHover>
            <Table.Thead>
              <Table.Tr>
                <Table.Th>Flow and source</Table.Th>
                <Table.Th>State</Table.Th>
                <Table.Th ta="right">Receiving</Table.Th>
                <Table.Th ta="right">Waiting</Table.Th>
                <Table.Th ta="right">Suspended</Table.Th>
                <Table.Th>Last run</Table.Th>
                <Table.Th>Next run</Table.Th>
                <ActionsHeading />
              </Table.Tr>
            </Table.Thead>
            <Table.Tbody>
              {shown.map((flow) => (
                <Row key={flow.flow} live={flow} row={rows.get(flow.flow)} />
              ))}
            </Table.Tbody>
          </Table>
        </Sideways>
      </Paper>
      {pager && <Center>{pager}</Center>}
    </>
  );
}

function Row({ live, row }: { live: Folded; row?: FlowRow }) {
  const { flow, source, rates, waiting, suspended, state, process, sync } = live;
  const { lastRun, nextRun, schedule, pending } = row ?? {};
  return (
    <Table.Tr>
      <Table.Td maw={260}>
        <Anchor
          component={Link}
          href={sync ? syncHref(flow) : flowHref(flow)}
          fw={600}
          display="block"
          truncate
          w="fit-content"
          maw="100%"
        >
          {flow}
        </Anchor>
        <Text size="xs" c="dimmed" truncate>
          {process ? <Instances process={process} /> : sync ? <SyncWords sync={sync} /> : sourceWords(source)}
        </Text>
      </Table.Td>
      <Table.Td>
        <FlowState flow={live} />
      </Table.Td>
      <Table.Td ta="right" w={100} c={rates.received > 0 ? undefined : "dimmed"}>
        {rate(rates.received)}
      </Table.Td>
      <Table.Td ta="right" w={100}>
        <Count value={waiting} label={`waiting in ${flow}`} href={messagesHref({ flow, state: "waiting" })} />
      </Table.Td>
      <Table.Td ta="right" w={100}>
        <Count
          value={suspended}
          label={`suspended in ${flow}`}
          color="red"
          href={messagesHref({ flow, state: "suspended" })}
        />
      </Table.Td>
      <Table.Td>
        {lastRun?.started && (
          <Group gap={8} wrap="nowrap">
            <Time at={lastRun.started} />
            {lastRun.state !== "complete" && <StateBadge state={lastRun.state} />}
          </Group>
        )}
      </Table.Td>
      <Table.Td>
        {pending ? `${pending} pending` : nextRun && state === "active" && <Time at={nextRun} />}
        {schedule && (
          <Text size="xs" c="dimmed">
            {scheduleWords(schedule)}
          </Text>
        )}
      </Table.Td>
      <Table.Td>
        <Controls flow={live} compact />
      </Table.Td>
    </Table.Tr>
  );
}

function SyncWords({ sync: { sync, members, conflicts } }: { sync: LiveSync }) {
  return (
    <>
      {conflicts > 0 && (
        <>
          <Anchor component={Link} href={conflictsHref(sync)} c="red">
            {plural(conflicts, "conflict")}
          </Anchor>{" "}
          in the{" "}
        </>
      )}
      sync of {list(members.map(({ member }) => member))}
    </>
  );
}
