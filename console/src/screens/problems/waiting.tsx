import { Button, Table, Text } from "@mantine/core";
import type { Group } from "../../../../src/admin/shapes/messages.ts";
import type { Overview } from "../../../../src/admin/shapes/overview.ts";
import { ActionsHeading } from "../../shared/actions-heading.tsx";
import { Count } from "../../shared/count.tsx";
import { sentence } from "../../shared/explain.ts";
import { messagesHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { Section } from "../../shared/page.tsx";
import { Time } from "../../shared/time.tsx";
import { filterOf, type Give } from "./suspended.tsx";

// Anything younger is just on its way.
const AGE_MIN_MS = 5000;
const ROWS_MAX = 50;

export function Waiting({ groups, overview, give }: { groups: Group[]; overview: Overview; give: Give }) {
  const { may } = useLogin();
  const old = ({ oldest }: Group) => Date.parse(overview.at) - Date.parse(oldest) > AGE_MIN_MS;
  const paused = (name: string) => overview.flows.some(({ flow, state }) => flow === name && state === "paused");
  const rows = groups.filter((group) => group.state === "waiting" && (group.code || paused(group.flow) || old(group)));
  if (rows.length === 0) return null;
  const stops = overview.flows.flatMap((flow) => flow.stops);
  const reasonOf = ({ flow, to, code, error }: Group) => {
    if (code === "order.held") return "Held behind an earlier message";
    if (paused(flow)) return "The flow is paused";
    if (stops.some((stop) => stop.flow === flow && stop.to === to && stop.trouble)) return "It is down";
    return error ? sentence(error) : "Waiting its turn";
  };
  return (
    <Section title="Waiting" about="These go on by themselves, once what holds them is over." flush>
      <Table miw={720}>
        <Table.Thead>
          <Table.Tr>
            <Table.Th ta="right">Messages</Table.Th>
            <Table.Th>Flow</Table.Th>
            <Table.Th>For</Table.Th>
            <Table.Th>Why</Table.Th>
            <Table.Th>Oldest</Table.Th>
            <ActionsHeading />
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.slice(0, ROWS_MAX).map((group) => (
            <Table.Tr key={JSON.stringify(filterOf(group))} style={{ overflowWrap: "anywhere" }}>
              <Table.Td ta="right" w={100}>
                <Count value={group.count} label={`waiting in ${group.flow}`} href={messagesHref(filterOf(group))} />
              </Table.Td>
              <Table.Td miw={130}>{group.flow}</Table.Td>
              <Table.Td miw={160}>{group.to ?? "its steps"}</Table.Td>
              <Table.Td>
                <Text inherit lineClamp={2}>
                  {reasonOf(group)}
                </Text>
              </Table.Td>
              <Table.Td>
                <Time at={group.oldest} />
              </Table.Td>
              <Table.Td ta="right">
                {/* With neither, no filter tells them from the rest of the flow. */}
                {may("operate") && (group.to ?? group.code) && (
                  <Button
                    size="compact-xs"
                    variant="subtle"
                    color="gray"
                    onClick={() => give("terminate", filterOf(group))}
                  >
                    Terminate
                  </Button>
                )}
              </Table.Td>
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
      {rows.length > ROWS_MAX && (
        <Text size="xs" c="dimmed" px="md" pb="sm">
          These are the largest {ROWS_MAX} of {rows.length} groups.
        </Text>
      )}
    </Section>
  );
}
