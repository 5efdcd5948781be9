import { Anchor, Checkbox, Table, Text } from "@mantine/core";
import { Link } from "wouter";
import type { Row } from "../../../../src/admin/shapes/messages.ts";
import { MASK } from "../../../../src/message/discreet.ts";
import { StateBadge } from "../../shared/badge.tsx";
import { sentence } from "../../shared/explain.ts";
import { messageHref } from "../../shared/links.ts";
import { Time } from "../../shared/time.tsx";
import classes from "./messages.module.css";

interface Props {
  rows: Row[];
  /** Without it, none can be chosen. */
  chosen?: Set<string>;
  onChoose?: (ids: string[], chosen: boolean) => void;
}

/** People know a message by its key. */
export function nameOf(id: string, key: string | null): string {
  return key === null || key === MASK ? id : key;
}

export function Rows({ rows, chosen, onChoose }: Props) {
  const count = rows.filter(({ id }) => chosen?.has(id)).length;
  return (
    <Table layout="fixed" highlightOnHover className={classes.rows}>
      <Table.Thead>
        <Table.Tr>
          {chosen && (
            <Table.Th w={44}>
              <Checkbox
                size="xs"
                aria-label="Select all that are shown"
                checked={count === rows.length}
                indeterminate={count > 0 && count < rows.length}
                onChange={() =>
                  onChoose!(
                    rows.map(({ id }) => id),
                    count < rows.length,
                  )
                }
              />
              <span className={classes.unseen}>Selected</span>
            </Table.Th>
          )}
          <Table.Th className={classes.name}>Message</Table.Th>
          <Table.Th w={116}>State</Table.Th>
          <Table.Th w="15%" visibleFrom="sm">
            Flow
          </Table.Th>
          <Table.Th visibleFrom="sm">Why</Table.Th>
          <Table.Th w={112} visibleFrom="xs">
            Received
          </Table.Th>
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {rows.map(({ id, key, state, flow, to, code, error, received }) => (
          <Table.Tr key={id} bg={chosen?.has(id) ? "var(--canvas)" : undefined}>
            {chosen && (
              <Table.Td>
                <Checkbox
                  size="xs"
                  aria-label={`Select ${id}`}
                  checked={chosen.has(id)}
                  onChange={(event) => onChoose!([id], event.currentTarget.checked)}
                />
              </Table.Td>
            )}
            <Table.Td>
              <Anchor component={Link} href={messageHref(id)} display="block" truncate fw={500} title={nameOf(id, key)}>
                {nameOf(id, key)}
              </Anchor>
              {key !== null && (
                <Text size="xs" c="dimmed" ff="monospace" truncate>
                  {key === MASK ? `key ${MASK}` : id}
                </Text>
              )}
            </Table.Td>
            <Table.Td>
              <StateBadge state={state} />
            </Table.Td>
            <Table.Td visibleFrom="sm">
              <Text inherit truncate title={flow}>
                {flow}
              </Text>
            </Table.Td>
            <Table.Td visibleFrom="sm">
              <Text inherit lineClamp={2} style={{ overflowWrap: "anywhere" }} title={error ?? undefined}>
                {error && sentence(error)}
              </Text>
              <Text size="xs" c="dimmed" truncate>
                {[code, to && `at ${to}`].filter(Boolean).join(" ")}
              </Text>
            </Table.Td>
            <Table.Td visibleFrom="xs">
              <Time at={received} />
            </Table.Td>
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}
