import { Anchor, Table, Text } from "@mantine/core";
import { Link } from "wouter";
import type { InstanceRow } from "../../../../src/admin/shapes/processes.ts";
import { StateBadge } from "../../shared/badge.tsx";
import { sentence } from "../../shared/explain.ts";
import { instanceHref } from "../../shared/links.ts";
import { Time } from "../../shared/time.tsx";
import classes from "../messages/messages.module.css";
import { nameOf } from "../messages/rows.tsx";
import { When } from "./wait.tsx";

export function Rows({ rows }: { rows: InstanceRow[] }) {
  return (
    <Table layout="fixed" highlightOnHover className={classes.rows}>
      <Table.Thead>
        <Table.Tr>
          <Table.Th className={classes.name}>Instance</Table.Th>
          <Table.Th w={116}>State</Table.Th>
          <Table.Th w="14%" visibleFrom="sm">
            Process
          </Table.Th>
          <Table.Th visibleFrom="sm">Why</Table.Th>
          <Table.Th w={112} visibleFrom="xs">
            Started
          </Table.Th>
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {rows.map((row) => (
          <Row key={row.id} row={row} />
        ))}
      </Table.Tbody>
    </Table>
  );
}

function Row({ row: { id, key, process, state, code, error, waits, started } }: { row: InstanceRow }) {
  const name = nameOf(id, key);
  const wait = state === "suspended" ? undefined : waits.at(0);
  const why = wait?.words ?? (error && sentence(error));
  return (
    <Table.Tr>
      <Table.Td>
        <Anchor component={Link} href={instanceHref(id)} display="block" truncate fw={500} title={name}>
          {name}
        </Anchor>
        {name !== id && (
          <Text size="xs" c="dimmed" ff="monospace" truncate>
            {id}
          </Text>
        )}
      </Table.Td>
      <Table.Td>
        <StateBadge state={state} />
      </Table.Td>
      <Table.Td visibleFrom="sm">
        <Text inherit truncate title={process}>
          {process}
        </Text>
      </Table.Td>
      <Table.Td visibleFrom="sm">
        <Text inherit lineClamp={2} style={{ overflowWrap: "anywhere" }} title={why ?? undefined}>
          {why}
        </Text>
        <Text size="xs" c="dimmed" truncate>
          {wait ? <When wait={wait} /> : code}
          {wait && waits.length > 1 && " · and for more"}
        </Text>
      </Table.Td>
      <Table.Td visibleFrom="xs">
        <Time at={started} />
      </Table.Td>
    </Table.Tr>
  );
}
