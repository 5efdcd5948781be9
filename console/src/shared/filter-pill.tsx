import { Pill } from "@mantine/core";

/** A filter that has no field, and can only be removed. */
export function FilterPill({ name, value, onRemove }: { name: string; value: string; onRemove: () => void }) {
  return (
    <Pill
      withRemoveButton
      onRemove={onRemove}
      removeButtonProps={{ "aria-label": `Remove the filter ${name}`, "aria-hidden": false, tabIndex: 0 }}
    >
      {name}: {value}
    </Pill>
  );
}
