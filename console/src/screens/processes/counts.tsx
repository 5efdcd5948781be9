import { Anchor, Group, Table } from "@mantine/core";
import { Link } from "wouter";
import type { LiveFlow } from "../../../../src/admin/shapes/overview.ts";
import { INSTANCE_STATES } from "../../../../src/store/instances.ts";
import { StateBadge } from "../../shared/badge.tsx";
import { Count } from "../../shared/count.tsx";
import { flowHref, instancesHref } from "../../shared/links.ts";
import { Section } from "../../shared/page.tsx";

/** How many instances each process has in each state. */
export function Counts({ title, flows }: { title: string; flows: LiveFlow[] }) {
  const inboxes = flows.filter(({ process }) => process);
  if (inboxes.length === 0) return null;
  return (
    <Section title={title} about="A finished instance is kept for as long as the project's retention says." flush>
      <Table miw={760} highlightOnHover>
        <Table.Thead>
          <Table.Tr>
            <Table.Th>Process</Table.Th>
            {INSTANCE_STATES.map((state) => (
              <Table.Th key={state} ta="right" w={110} tt="capitalize">
                {state}
              </Table.Th>
            ))}
            <Table.Th ta="right" w={110}>
              Inbox
            </Table.Th>
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {inboxes.map(({ flow, state, waiting, suspended, process: live }) => {
            const { name: process, counts } = live!;
            return (
              <Table.Tr key={process}>
                <Table.Td>
                  <Group gap="xs" wrap="nowrap">
                    <Anchor component={Link} href={instancesHref({ process })} fw={600} truncate>
                      {process}
                    </Anchor>
                    {state === "paused" && <StateBadge state={state} />}
                  </Group>
                </Table.Td>
                {INSTANCE_STATES.map((state) => (
                  <Table.Td key={state} ta="right">
                    <Count
                      value={counts[state]}
                      label={`${state} of ${process}`}
                      color={state === "suspended" ? "red" : undefined}
                      href={instancesHref({ process, state })}
                    />
                  </Table.Td>
                ))}
                <Table.Td ta="right">
                  <Count
                    value={waiting + suspended}
                    label={`in the inbox of ${process}`}
                    color={suspended > 0 ? "red" : undefined}
                    href={flowHref(flow)}
                  />
                </Table.Td>
              </Table.Tr>
            );
          })}
        </Table.Tbody>
      </Table>
    </Section>
  );
}
