import { Anchor, Badge, Group, Paper, Text } from "@mantine/core";
import { SearchX } from "lucide-react";
import { Link, useParams } from "wouter";
import type { Side, SyncRecord } from "../../../../src/admin/shapes/syncs.ts";
import { Refusal, useApi } from "../../shared/api.ts";
import { plural } from "../../shared/format.ts";
import { conflictsHref, messagesHref, recordHref, syncHref } from "../../shared/links.ts";
import { Page, Section } from "../../shared/page.tsx";
import { LIVE_MS } from "../../shared/pulse.ts";
import { Empty, Loaded } from "../../shared/states.tsx";
import { SideBySide } from "./comparison.tsx";
import { Conflict } from "./conflict.tsx";

const SIGHTS: Partial<Record<SyncRecord["sight"], string>> = {
  masked: " Fields that are marked as sensitive are masked.",
  none: " To see values takes the right “bodies”.",
};

export default function RecordScreen() {
  const { sync, hub } = useParams<{ sync: string; hub: string }>();
  const query = useApi<SyncRecord>(recordHref(sync, hub), undefined, LIVE_MS);
  const { data: record, error } = query;
  return (
    <Page
      title={record?.label ?? `Record #${hub}`}
      back={{ label: sync, href: syncHref(sync) }}
      badge={record && <State record={record} />}
      about={
        record && (
          <Group gap="md" style={{ rowGap: 0 }}>
            <span>Hub key {hub}</span>
            <Anchor component={Link} href={conflictsHref(sync, { hub, state: "settled" })}>
              Settled conflicts
            </Anchor>
          </Group>
        )
      }
    >
      {error instanceof Refusal && error.status === 404 ? (
        <Paper withBorder>
          <Empty icon={SearchX} title="There is no such record" />
        </Paper>
      ) : (
        <Loaded query={query}>{(record) => <Record record={record} />}</Loaded>
      )}
    </Page>
  );
}

function State({ record: { deleted, conflicts, members } }: { record: SyncRecord }) {
  if (conflicts.length > 0) return <Badge color="red">{plural(conflicts.length, "conflict")}</Badge>;
  if (members.some(({ agrees }) => !agrees))
    return <Badge color="yellow">{deleted ? "being deleted" : "not in step"}</Badge>;
  return deleted ? <Badge color="gray">deleted</Badge> : <Badge color="teal">in step</Badge>;
}

function Record({ record: { sync, hub, sight, members, comparison, conflicts } }: { record: SyncRecord }) {
  const memberAt = (side: Side) => members.find(({ member }) => member === side.member);
  function standing(side: Side) {
    const { standing = "what all are to have", agrees = true } = memberAt(side) ?? {};
    return (
      <Text size="xs" fw={agrees ? 400 : 600} c={agrees ? "dimmed" : "yellow"}>
        {standing}
      </Text>
    );
  }
  function writes({ member }: Side) {
    return (
      member && (
        <Anchor component={Link} href={messagesHref({ flow: `${sync}/to/${member}`, key: hub })} fz="xs">
          Messages to {member}
        </Anchor>
      )
    );
  }
  return (
    <>
      <Section title="Across the members" about={`As the hub last read each.${SIGHTS[sight] ?? ""}`} flush>
        <SideBySide
          comparison={comparison}
          label="The record in each member"
          hubTitle={() => "The hub"}
          above={standing}
          below={writes}
        />
      </Section>
      {conflicts.map((conflict) => (
        <Conflict key={conflict.id} conflict={conflict} linked={false} />
      ))}
    </>
  );
}
