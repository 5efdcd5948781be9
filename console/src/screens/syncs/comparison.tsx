import { Anchor, Badge, Group, Table, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Comparison, Side } from "../../../../src/admin/shapes/syncs.ts";
import { recordHref } from "../../shared/links.ts";
import { Sideways } from "../../shared/page.tsx";
import classes from "./syncs.module.css";
import { idText } from "./words.ts";

type Row = Comparison["rows"][number];

interface Props {
  comparison: Comparison;
  label: string;
  /** The heading of a side that is no member. */
  hubTitle: (side: Side) => ReactNode;
  /** More of a side's heading. */
  above?: (side: Side) => ReactNode;
  below?: (side: Side) => ReactNode;
}

// Two sides fit on a telephone.
const COLUMN_MIN = 120;

/** What each member has, side by side. */
export function SideBySide({ comparison: { sides, rows }, label, hubTitle, above, below }: Props) {
  return (
    <Sideways>
      <Table className={classes.comparison} miw={COLUMN_MIN * (sides.length + 1)} aria-label={label}>
        <Table.Thead>
          <Table.Tr>
            <Table.Th w={{ base: COLUMN_MIN - 20, md: 210 }}>Field</Table.Th>
            {sides.map((side, at) => (
              <Table.Th key={at}>
                <Group gap={8} align="baseline" style={{ rowGap: 0 }}>
                  <span className={classes.side}>{side.member ?? hubTitle(side)}</span>
                  {side.id !== null && <span>id {idText(side.id)}</span>}
                </Group>
                {above?.(side)}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row, at) => (
            <Table.Tr key={at} data-differs={(row.differs && rows.length > 1) || undefined}>
              <Table.Th scope="row" aria-label={row.differs ? `${row.field}, which differs` : undefined}>
                {row.field}
              </Table.Th>
              {row.cells.map((cell, at) => (
                <Table.Td key={at}>{cell && <Cell cell={cell} parent={row.ref} />}</Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
        {below && (
          <Table.Tfoot>
            <Table.Tr>
              <Table.Td />
              {sides.map((side, at) => (
                <Table.Td key={at}>{below(side)}</Table.Td>
              ))}
            </Table.Tr>
          </Table.Tfoot>
        )}
      </Table>
    </Sideways>
  );
}

function Cell({ cell: { text, note }, parent }: { cell: NonNullable<Row["cells"][number]>; parent: string | null }) {
  return (
    <Group gap={8} align="flex-start" style={{ rowGap: 2 }}>
      {!text || note === "undecided" ? (
        <Text span inherit c="dimmed" fs="italic">
          {note === "undecided" ? note : text === null ? "none" : "empty text"}
        </Text>
      ) : parent && /^\d+$/.test(text) ? (
        <Anchor component={Link} href={recordHref(parent, Number(text))}>
          {parent} #{text}
        </Anchor>
      ) : (
        <span className={classes.value} data-padded={text !== text.trim() || undefined}>
          {text}
        </span>
      )}
      {note === "owed" && <Badge color="blue">to be changed</Badge>}
      {note === "conflict" && <Badge color="red">in conflict</Badge>}
    </Group>
  );
}
