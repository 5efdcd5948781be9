import { Anchor, Group, SimpleGrid } from "@mantine/core";
import { Link } from "wouter";
import type { Overview } from "../../../../src/admin/shapes/overview.ts";
import type { LiveSync } from "../../../../src/admin/shapes/syncs.ts";
import { Count } from "../../shared/count.tsx";
import { count } from "../../shared/format.ts";
import { conflictsHref, messagesHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { Page, Section } from "../../shared/page.tsx";
import { Stat } from "../../shared/stat.tsx";
import { foldedSync } from "../../shared/syncs.ts";
import { Controls } from "../flows/controls.tsx";
import { FlowState } from "../flows/state.tsx";
import { useSync, WithSync } from "./frame.tsx";
import { Members } from "./members.tsx";
import { Reconcile } from "./reconcile.tsx";
import { Records } from "./records.tsx";
import { Undecided } from "./undecided.tsx";
import { rulesOf } from "./words.ts";

export default function SyncScreen() {
  const { name, pulse, live } = useSync();
  const folded = live && foldedSync(pulse.data!, live);
  const links = { Conflicts: conflictsHref(name), Messages: messagesHref({ flow: name }) };
  return (
    <Page
      title={name}
      back={{ label: "Syncs", href: "/syncs" }}
      badge={folded && <FlowState flow={folded} />}
      about={
        live && (
          <Group gap="md" style={{ rowGap: 0 }}>
            <span>{rulesOf(live)}</span>
            {Object.entries(links).map(([label, href]) => (
              <Anchor key={label} component={Link} href={href}>
                {label}
              </Anchor>
            ))}
          </Group>
        )
      }
      actions={folded && <Controls key={name} flow={folded} />}
    >
      <WithSync>{(sync, overview) => <Sync key={name} sync={sync} overview={overview} />}</WithSync>
    </Page>
  );
}

function Sync({ sync, overview }: { sync: LiveSync; overview: Overview }) {
  const { flow, suspended } = foldedSync(overview, sync);
  const owed = sync.members.reduce((sum, member) => sum + member.owed, 0);
  return (
    <>
      <Undecided syncs={[{ ...sync, conflicts: 0 }]} />
      <SimpleGrid cols={{ base: 2, xs: 4 }} spacing="sm">
        <Stat label="Records">{count(sync.records)}</Stat>
        <Stat label="Owed to members">
          <Count value={owed} label="owed" href={messagesHref({ flow, state: "suspended,waiting" })} />
        </Stat>
        <Stat label="Open conflicts">
          <Count value={sync.conflicts} label="open conflicts" color="red" href={conflictsHref(flow)} />
        </Stat>
        <Stat label="Suspended">
          <Count value={suspended} label="suspended" color="red" href={messagesHref({ flow, state: "suspended" })} />
        </Stat>
      </SimpleGrid>
      <Section title="Members" flush>
        <Members sync={sync} overview={overview} />
      </Section>
      <Records sync={sync} />
      {useLogin().may("operate") && <Reconcile sync={flow} />}
    </>
  );
}
