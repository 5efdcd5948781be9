import { Anchor, Badge, Group, Table, Text } from "@mantine/core";
import { Link } from "wouter";
import type { Overview } from "../../../../src/admin/shapes/overview.ts";
import type { LiveMember, LiveSync } from "../../../../src/admin/shapes/syncs.ts";
import { Count } from "../../shared/count.tsx";
import { iconOf } from "../../shared/ends.ts";
import { list } from "../../shared/format.ts";
import { flowHref, messagesHref } from "../../shared/links.ts";
import { flowsOf, together } from "../../shared/syncs.ts";
import { isDown } from "../../shared/trouble.ts";
import { FlowState } from "../flows/state.tsx";
import { DIRECTIONS } from "./words.ts";

export function Members({ sync, overview }: { sync: LiveSync; overview: Overview }) {
  return (
    <Table miw={940} aria-label={`The members of ${sync.sync}`}>
      <Table.Thead>
        <Table.Tr>
          <Table.Th>Member</Table.Th>
          <Table.Th w={170}>State</Table.Th>
          {["Records", "Owed", "Suspended"].map((title) => (
            <Table.Th key={title} ta="right" w={110}>
              {title}
            </Table.Th>
          ))}
          <Table.Th w="26%" pl="xl">
            Flows
          </Table.Th>
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {sync.members.map((member) => (
          <Member key={member.member} sync={sync.sync} live={member} overview={overview} />
        ))}
      </Table.Tbody>
    </Table>
  );
}

function Member({ sync, live, overview }: { sync: string; live: LiveMember; overview: Overview }) {
  const { member, system, table, direction, owns, ready, records, owed, flows } = live;
  const parts = flowsOf(overview, [live]);
  const whole = together(member, parts);
  const Icon = iconOf(live);
  const stuck = parts.filter(({ suspended }) => suspended > 0);
  const facts = [
    [system, table].filter(Boolean).join(" "),
    DIRECTIONS[direction],
    owns.length > 0 && `owns ${list(owns)}`,
  ];
  return (
    <Table.Tr>
      <Table.Td>
        <Group gap="sm" wrap="nowrap">
          <Icon size={16} color="var(--mantine-color-dimmed)" />
          <div>
            <Text size="sm" fw={600}>
              {member}
            </Text>
            <Text size="xs" c="dimmed">
              {facts.filter(Boolean).join(" · ")}
            </Text>
          </div>
        </Group>
      </Table.Td>
      <Table.Td>
        {ready || isDown(whole) || whole.state === "paused" ? (
          <Group gap="xs" wrap="nowrap">
            <FlowState flow={whole} />
            {isDown(whole) && (
              <Anchor component={Link} href="/problems" fz="xs" aria-label={`Why ${member} is down`}>
                Why
              </Anchor>
            )}
          </Group>
        ) : (
          <Badge color="blue">first read</Badge>
        )}
      </Table.Td>
      <Table.Td ta="right">
        <Count value={records} />
      </Table.Td>
      <Table.Td ta="right">
        <Count
          value={owed}
          label={`owed to ${member}`}
          href={messagesHref({ flow: flows.at(-1), state: "suspended,waiting" })}
        />
      </Table.Td>
      <Table.Td ta="right">
        <Count
          value={whole.suspended}
          label={`suspended for ${member}`}
          color="red"
          href={messagesHref({ flow: stuck.length === 1 ? stuck[0].flow : sync, state: "suspended" })}
        />
      </Table.Td>
      <Table.Td pl="xl">
        <Group gap="sm" fz="xs" style={{ rowGap: 4 }}>
          {flows.map((flow) => (
            <Anchor key={flow} component={Link} href={flowHref(flow)} aria-label={`Flow ${flow}`} py={3}>
              {flow.slice(sync.length + 1)}
            </Anchor>
          ))}
        </Group>
      </Table.Td>
    </Table.Tr>
  );
}
