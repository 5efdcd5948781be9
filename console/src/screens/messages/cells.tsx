import { Anchor, Table, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { MASK } from "../../../../src/message/discreet.ts";
import { StateBadge } from "../../shared/badge.tsx";
import { Time } from "../../shared/time.tsx";
import classes from "./messages.module.css";

/** People know a message or an instance by its key. */
export function nameOf(id: string, key: string | null): string {
  return key === null || key === MASK ? id : key;
}

/** Of a list of messages or of instances. */
export function Heads({ name, place, time }: Record<"name" | "place" | "time", string>) {
  return (
    <>
      <Table.Th className={classes.name}>{name}</Table.Th>
      <Table.Th w={116}>State</Table.Th>
      <Table.Th w="15%" visibleFrom="sm">
        {place}
      </Table.Th>
      <Table.Th visibleFrom="sm">Why</Table.Th>
      <Table.Th w={112} visibleFrom="xs">
        {time}
      </Table.Th>
    </>
  );
}

interface Props {
  row: { id: string; key: string | null; state: string };
  href: string;
  place: string;
  why: string | null;
  time: string;
  /** Below `why`. */
  children: ReactNode;
}

export function Cells({ row: { id, key, state }, href, place, why, time, children }: Props) {
  return (
    <>
      <Table.Td>
        <Anchor component={Link} href={href} display="block" truncate fw={500} title={nameOf(id, key)}>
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
        <Text inherit truncate title={place}>
          {place}
        </Text>
      </Table.Td>
      <Table.Td visibleFrom="sm">
        <Text inherit lineClamp={2} style={{ overflowWrap: "anywhere" }} title={why ?? undefined}>
          {why}
        </Text>
        <Text size="xs" c="dimmed" truncate>
          {children}
        </Text>
      </Table.Td>
      <Table.Td visibleFrom="xs">
        <Time at={time} />
      </Table.Td>
    </>
  );
}
