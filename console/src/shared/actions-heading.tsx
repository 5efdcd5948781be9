import { Table, VisuallyHidden } from "@mantine/core";

/** Heads a column of buttons, for screen readers alone. */
export function ActionsHeading() {
  return (
    <Table.Th>
      <VisuallyHidden>Actions</VisuallyHidden>
    </Table.Th>
  );
}
