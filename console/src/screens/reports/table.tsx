import { Table } from "@mantine/core";
import type { ReactNode } from "react";
import type { Query } from "../../shared/api.ts";
import { Count } from "../../shared/count.tsx";
import { duration } from "../../shared/format.ts";
import { messagesHref } from "../../shared/links.ts";
import { COUNTS, type Totals } from "./periods.ts";

export interface Line {
  id: string | number;
  name: ReactNode;
  totals: Totals;
  /** Finds the messages that were received in it. */
  filter: Query;
}

export function TotalsTable({ heading, lines }: { heading: string; lines: Line[] }) {
  return (
    <Table miw={900} highlightOnHover>
      <Table.Thead>
        <Table.Tr>
          <Table.Th>{heading}</Table.Th>
          {["Received", "Delivered", "Filtered", "Suspended", "Terminated", "Mean time", "Longest"].map((name) => (
            <Table.Th key={name} ta="right" w="11%">
              {name}
            </Table.Th>
          ))}
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {lines.map(({ id, name, totals, filter }) => (
          <Table.Tr key={id}>
            <Table.Th scope="row" fw={500} style={{ overflowWrap: "anywhere" }}>
              {name}
            </Table.Th>
            {COUNTS.map((what) => (
              <Table.Td key={what} ta="right">
                <Count
                  value={totals[what]}
                  label={what}
                  color={what === "suspended" ? "red" : "var(--mantine-color-text)"}
                  href={messagesHref({ ...filter, state: what === "received" ? undefined : what })}
                />
              </Table.Td>
            ))}
            {[totals.meanMs, totals.maxMs].map((ms, index) => (
              <Table.Td key={index} ta="right">
                {ms !== null && duration(ms)}
              </Table.Td>
            ))}
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}
