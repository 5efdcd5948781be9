import { Button, Table, Text } from "@mantine/core";
import { History } from "lucide-react";
import { useState } from "react";
import type { RunRow } from "../../../../src/admin/shapes/flows.ts";
import { useApi } from "../../shared/api.ts";
import { StateBadge } from "../../shared/badge.tsx";
import { Count } from "../../shared/count.tsx";
import { sentence } from "../../shared/explain.ts";
import { duration } from "../../shared/format.ts";
import { flowHref, messagesHref } from "../../shared/links.ts";
import { Section } from "../../shared/page.tsx";
import { Empty, Loaded } from "../../shared/states.tsx";
import { Time } from "../../shared/time.tsx";

const COUNTS = ["received", "delivered", "filtered", "waiting", "suspended", "terminated"] as const;
const [FEW, MANY] = [10, 100];

export function Runs({ flow }: { flow: string }) {
  const [limit, setLimit] = useState(FEW);
  const query = useApi<RunRow[]>(`${flowHref(flow)}/runs`, { limit }, limit === FEW ? 5000 : 30_000);
  const more = limit === FEW && (query.data?.length ?? 0) >= FEW && (
    <Button size="compact-xs" variant="default" onClick={() => setLimit(MANY)}>
      Show the last {MANY}
    </Button>
  );
  return (
    <Section title="Runs" actions={more} flush>
      <Loaded query={query}>
        {(runs) =>
          runs.length === 0 ? (
            <Empty icon={History} title="It has not run yet">
              Each file, scheduled time or trigger makes a run.
            </Empty>
          ) : (
            <Table miw={860} horizontalSpacing="sm">
              <Table.Thead>
                <Table.Tr>
                  <Table.Th pl="md">Started</Table.Th>
                  <Table.Th>State</Table.Th>
                  <Table.Th>Input</Table.Th>
                  <Table.Th ta="right">Took</Table.Th>
                  {COUNTS.map((name) => (
                    <Table.Th key={name} ta="right" tt="capitalize">
                      {name}
                    </Table.Th>
                  ))}
                </Table.Tr>
              </Table.Thead>
              <Table.Tbody>
                {runs.toReversed().map((run, index) => (
                  <Run key={`${run.run} ${runs.length - index}`} flow={flow} run={run} />
                ))}
              </Table.Tbody>
            </Table>
          )
        }
      </Loaded>
    </Section>
  );
}

function Run({ flow, run }: { flow: string; run: RunRow }) {
  const { state, by, file, started, finished, error } = run;
  const until = finished && new Date(Date.parse(finished) + 1).toISOString();
  const params = Object.entries(run.params ?? {}).map(
    ([name, value]) => `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return (
    <Table.Tr>
      <Table.Td pl="md">{started ? <Time at={started} /> : "not yet"}</Table.Td>
      <Table.Td>
        <StateBadge state={state} />
      </Table.Td>
      <Table.Td style={{ overflowWrap: "anywhere" }}>
        {[file ?? [], params].flat().join(", ")}{" "}
        <Text span inherit c="dimmed">
          by {by}
        </Text>
        {error && (
          <Text size="xs" c="red">
            {sentence(error)}
          </Text>
        )}
      </Table.Td>
      <Table.Td ta="right" style={{ whiteSpace: "nowrap" }}>
        {started && finished && duration(Date.parse(finished) - Date.parse(started))}
      </Table.Td>
      {COUNTS.map((name) => (
        <Table.Td key={name} ta="right">
          {started && (
            <Count
              value={run[name]}
              label={name}
              color={name === "suspended" ? "red" : undefined}
              href={messagesHref({ flow, state: name === "received" ? undefined : name, since: started, until })}
            />
          )}
        </Table.Td>
      ))}
    </Table.Tr>
  );
}
