import { Anchor, Badge, Box, Button, Group, Table, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { Link } from "wouter";
import type { DifferenceKind, Reconciliation } from "../../../../src/admin/shapes/syncs.ts";
import { change } from "../../shared/api.ts";
import { count, list, plural } from "../../shared/format.ts";
import { recordHref, syncHref } from "../../shared/links.ts";
import { Section } from "../../shared/page.tsx";
import { Failure } from "../../shared/states.tsx";
import { idText } from "./words.ts";

const SHOWN = 10;

const LOOKS: Record<DifferenceKind, [label: string, color: string]> = {
  conflict: ["in conflict", "red"],
  doubtful: ["doubtful", "red"],
  invalid: ["invalid", "red"],
  changed: ["changed", "yellow"],
  missing: ["deleted", "yellow"],
  owed: ["owed", "yellow"],
  new: ["new", "blue"],
  join: ["to be joined", "blue"],
};

/** Reads the members themselves, where all else on the screen is what the hub remembers. */
export function Reconcile({ sync }: { sync: string }) {
  const { mutate, data, error, isPending, variables } = useMutation({
    mutationFn: (repair: boolean) =>
      change<Reconciliation>("POST", `${syncHref(sync)}/reconcile`, { repair, limit: SHOWN }),
  });
  const mendable = data?.differences.some(({ kind }) => LOOKS[kind][1] !== "red") && data.repairing === undefined;
  return (
    <Section
      title="Reconcile"
      about="Reads every member whole, and shows what differs. That changes nothing."
      actions={
        <>
          {(mendable || (isPending && variables)) && (
            <Button size="xs" loading={isPending} onClick={() => mutate(true)}>
              Repair
            </Button>
          )}
          <Button
            size="xs"
            variant="default"
            loading={isPending && !variables}
            onClick={() => isPending || mutate(false)}
          >
            Compare the members
          </Button>
        </>
      }
      flush
    >
      <Box px="md" pb={data || error ? "sm" : 4} role="status">
        {error && <Failure error={error} />}
        {data && <Summary found={data} />}
      </Box>
      {data && data.differences.length > 0 && <Differences found={data} />}
    </Section>
  );
}

function Summary({ found: { members, counts, differs, repairing } }: { found: Reconciliation }) {
  const sizes = list(Object.entries(members).map(([member, records]) => `${member} has ${plural(records, "record")}`));
  return (
    <Group gap="xs">
      <Text size="sm">
        {sizes}. {!differs && "Nothing differs."}
        {repairing !== undefined && `The sync is looking at ${plural(repairing, "record")} again.`}
      </Text>
      {Object.entries(LOOKS).map(([kind, [label, color]]) => {
        const total = counts[kind as DifferenceKind];
        return (
          total > 0 && (
            <Badge key={kind} color={color}>
              {count(total)} {label}
              {total > SHOWN && `, ${SHOWN} shown`}
            </Badge>
          )
        );
      })}
    </Group>
  );
}

function Differences({ found: { sync, differences } }: { found: Reconciliation }) {
  return (
    <Table miw={640} aria-label="Differences" style={{ overflowWrap: "anywhere" }}>
      <Table.Thead>
        <Table.Tr>
          <Table.Th w={130}>Kind</Table.Th>
          <Table.Th w="28%">Record</Table.Th>
          <Table.Th>What differs</Table.Th>
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {differences.map(({ kind, hub, ids, words }, at) => {
          const named = Object.entries(ids)
            .map(([member, id]) => `${member} ${idText(id)}`)
            .join(" · ");
          return (
            <Table.Tr key={at}>
              <Table.Td>
                <Badge color={LOOKS[kind][1]}>{LOOKS[kind][0]}</Badge>
              </Table.Td>
              <Table.Td>
                {hub === null ? (
                  named
                ) : (
                  <Anchor component={Link} href={recordHref(sync, hub)}>
                    {named || `#${hub}`}
                  </Anchor>
                )}
              </Table.Td>
              <Table.Td>{words}</Table.Td>
            </Table.Tr>
          );
        })}
      </Table.Tbody>
    </Table>
  );
}
