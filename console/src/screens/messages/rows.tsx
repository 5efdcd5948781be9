import { Checkbox, Table } from "@mantine/core";
import type { Row } from "../../../../src/admin/shapes/messages.ts";
import { sentence } from "../../shared/explain.ts";
import { messageHref } from "../../shared/links.ts";
import { Cells, Heads } from "./cells.tsx";
import classes from "./messages.module.css";

interface Props {
  rows: Row[];
  /** Without it, none can be chosen. */
  chosen?: Set<string>;
  onChoose?: (ids: string[], chosen: boolean) => void;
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
          <Heads name="Message" place="Flow" time="Received" />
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
            <Cells
              row={{ id, key, state }}
              href={messageHref(id)}
              place={flow}
              why={error && sentence(error)}
              time={received}
            >
              {[code, to && `at ${to}`].filter(Boolean).join(" ")}
            </Cells>
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}
