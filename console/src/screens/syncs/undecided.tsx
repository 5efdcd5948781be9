import { Button, Code, Text } from "@mantine/core";
import { ArrowRight, Scale, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import type { LiveMember, LiveSync } from "../../../../src/admin/shapes/syncs.ts";
import { change } from "../../shared/api.ts";
import { Confirm } from "../../shared/confirm.tsx";
import { list, plural } from "../../shared/format.ts";
import { conflictsHref, syncHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { notify } from "../../shared/notify.ts";
import { massDeletesOf } from "../../shared/syncs.ts";
import { Time } from "../../shared/time.tsx";
import { Cause, To } from "../problems/cause.tsx";
import { deletesOf } from "./words.ts";

/** What waits for a person in these syncs. */
export function Undecided({ syncs }: { syncs: LiveSync[] }) {
  return (
    <>
      {massDeletesOf(syncs).map(({ sync, member }) => (
        <MassDelete key={`${sync.sync} ${member.member}`} sync={sync} member={member} />
      ))}
      {syncs.map(({ sync, conflicts }) => conflicts > 0 && <Conflicts key={sync} sync={sync} count={conflicts} />)}
    </>
  );
}

function Conflicts({ sync, count }: { sync: string; count: number }) {
  return (
    <Cause
      icon={Scale}
      title={
        <>
          {plural(count, "conflict is", "conflicts are")} open in <To href={syncHref(sync)}>{sync}</To>
        </>
      }
      facts="Every value is kept, and the records' other fields go on."
      actions={
        <Button component={Link} href={conflictsHref(sync)} size="xs" rightSection={<ArrowRight size={14} />}>
          See the conflicts
        </Button>
      }
    />
  );
}

function MassDelete({ sync: { sync, members }, member: live }: { sync: LiveSync; member: LiveMember }) {
  const [verdict, setVerdict] = useState<"confirm" | "refuse">();
  const { member, confirmation } = live;
  const { deleted, leaving, since } = confirmation!;
  const count = deleted + leaving;
  const others = members.flatMap((one) => (one === live || one.direction === "in" ? [] : one.member));
  const dialog = (wanted: typeof verdict, done: string) => ({
    opened: verdict === wanted,
    onClose: () => setVerdict(undefined),
    onConfirm: () =>
      change("POST", `${syncHref(sync)}/members/${encodeURIComponent(member)}/${wanted}`, { count }).then(() =>
        notify(done),
      ),
  });
  return (
    <Cause
      icon={Trash2}
      title={
        <>
          A mass delete waits in <To href={syncHref(sync)}>{sync}</To>: {deletesOf(live)}
        </>
      }
      facts={
        <>
          <Code>sync.mass_delete</Code>
          <span>
            Found <Time at={since} />
          </span>
        </>
      }
      actions={
        useLogin().may("operate") && (
          <>
            <Button size="xs" variant="default" onClick={() => setVerdict("refuse")}>
              Refuse
            </Button>
            <Button size="xs" color="red" onClick={() => setVerdict("confirm")}>
              Confirm
            </Button>
          </>
        )
      }
      remedy="The hub has passed none of it on. Reconcile shows which records they are. If it was an accident, refuse it."
    >
      <Confirm
        {...dialog("confirm", "The deletes go on.")}
        title="Confirm the mass delete"
        action={`Delete ${plural(count, "record")}`}
        typed={String(count)}
        danger
      >
        <Text size="sm">
          {deleted > 0 && `${plural(deleted, "record")} will be deleted at ${list(others) || "the hub"} too. `}
          {leaving > 0 && `${plural(leaving, "record")} will be deleted at ${member}, whose where they have left. `}
          That cannot be undone.
        </Text>
      </Confirm>
      <Confirm
        {...dialog("refuse", "The records are kept.")}
        title="Refuse the mass delete"
        action={`Keep ${plural(count, "record")}`}
      >
        <Text size="sm">
          No member loses any of them.
          {deleted > 0 &&
            live.direction !== "in" &&
            ` Those that ${member} has deleted are created there again, perhaps under new ids.`}
        </Text>
      </Confirm>
    </Cause>
  );
}
