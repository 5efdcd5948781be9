import { Table } from "@mantine/core";
import type { InstanceRow } from "../../../../src/admin/shapes/processes.ts";
import { sentence } from "../../shared/explain.ts";
import { instanceHref } from "../../shared/links.ts";
import { Cells, Heads } from "../messages/cells.tsx";
import classes from "../messages/messages.module.css";
import { When } from "./wait.tsx";

export function Rows({ rows }: { rows: InstanceRow[] }) {
  return (
    <Table layout="fixed" highlightOnHover className={classes.rows}>
      <Table.Thead>
        <Table.Tr>
          <Heads name="Instance" place="Process" time="Started" />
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

function Row({ row }: { row: InstanceRow }) {
  const { id, process, state, code, error, waits, started } = row;
  const wait = state === "suspended" ? undefined : waits.at(0);
  return (
    <Table.Tr>
      <Cells
        row={row}
        href={instanceHref(id)}
        place={process}
        why={wait?.words ?? (error && sentence(error))}
        time={started}
      >
        {wait ? <When wait={wait} /> : code}
        {wait && waits.length > 1 && " · it waits for more"}
      </Cells>
    </Table.Tr>
  );
}
