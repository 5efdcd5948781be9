import { Anchor, Badge, Button, Code, Group, Paper, Text, Title } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { Check } from "lucide-react";
import { Link } from "wouter";
import type { ConflictDetail, Side } from "../../../../src/admin/shapes/syncs.ts";
import { change } from "../../shared/api.ts";
import { recordHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { notify, notifyFailure } from "../../shared/notify.ts";
import { Time } from "../../shared/time.tsx";
import { SideBySide } from "./comparison.tsx";
import { KINDS, settlementOf } from "./words.ts";

interface Choice {
  label: string;
  /** What has been done, once it is. */
  done: string;
  order: { take: string } | { join: number } | { separate: true };
  danger?: boolean;
}

function choiceAt({ kind }: ConflictDetail, { member, hub, absent, taken }: Side): Choice | undefined {
  if (member === null)
    return taken ? undefined : { label: `Join it to #${hub}`, done: `It is joined to #${hub}`, order: { join: hub } };
  if (kind === "match") return { label: "Keep it apart", done: "It is a record of its own", order: { separate: true } };
  const order = { take: member };
  if (kind === "field") return { label: `Take ${member}`, done: `The value of ${member} stands`, order };
  if (absent) return { label: "Delete it everywhere", done: "The record is deleted", order, danger: true };
  return { label: `Keep it, as in ${member}`, done: "The record is kept", order };
}

/** One conflict, which a click settles. It keeps its place and size then, so that a second click settles no other. */
export function Conflict({ conflict, linked = true }: { conflict: ConflictDetail; linked?: boolean }) {
  const { id, sync, hub, kind, field, label, since, settled, comparison } = conflict;
  const { may } = useLogin();
  const { mutate, variables, isPending, isSuccess } = useMutation({
    mutationFn: ({ order }: Choice) => change("POST", "/conflicts/resolve", { ids: [id], ...order }),
    onSuccess: (_, { done }) => notify(`${done}.`),
    onError: notifyFailure,
  });
  const newcomer = comparison.sides[0].member;
  function button(side: Side) {
    const choice = choiceAt(conflict, side);
    if (!choice)
      return (
        <Text size="xs" c="dimmed" mt={6}>
          It has a record of {newcomer} already. If this is a duplicate, delete it in {newcomer}.
        </Text>
      );
    const chosen = variables?.label === choice.label;
    const spent = isPending || isSuccess;
    return (
      <Button
        size="xs"
        variant="light"
        color={isSuccess && chosen ? "teal" : choice.danger ? "red" : undefined}
        leftSection={isSuccess && chosen && <Check size={14} />}
        // A button that is disabled would drop the focus.
        data-disabled={(spent && !chosen) || undefined}
        aria-disabled={spent}
        onClick={() => spent || mutate(choice)}
      >
        {choice.label}
      </Button>
    );
  }
  const absence = ({ absent }: Side) => absent && <Badge color="red">deleted</Badge>;
  return (
    <Paper component="article" withBorder aria-label={`Conflict ${id}`} miw={0}>
      <Group justify="space-between" align="flex-start" wrap="nowrap" gap="xs" px="md" pt="sm" pb={4}>
        <div style={{ overflowWrap: "anywhere" }}>
          <Title order={2} fz={15} lh={1.35}>
            {linked ? (
              <Anchor component={Link} href={recordHref(sync, hub)}>
                {label ?? `Record #${hub}`}
              </Anchor>
            ) : (
              (field ?? KINDS[kind])
            )}
          </Title>
          <Group gap="xs" c="dimmed" fz="xs" mt={2} style={{ rowGap: 2 }}>
            <Code>{id}</Code>
            <span>
              {KINDS[kind]}, found <Time at={since} />
            </span>
            {settled && (
              <span>
                · {settlementOf(settled)}, <Time at={settled.at} />
              </span>
            )}
          </Group>
        </div>
        <Badge color={settled || isSuccess ? "teal" : "red"}>{settled || isSuccess ? "settled" : "open"}</Badge>
      </Group>
      <SideBySide
        comparison={comparison}
        label={`The values of ${id}`}
        hubTitle={(side) => (
          <Anchor component={Link} href={recordHref(sync, side.hub)}>
            Record #{side.hub}
          </Anchor>
        )}
        above={absence}
        below={!settled && may("operate") ? button : undefined}
      />
    </Paper>
  );
}
