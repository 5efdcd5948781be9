import { Anchor, Button, Pagination } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Ban, RotateCw } from "lucide-react";
import { useState, type ReactNode } from "react";
import { Link, useParams } from "wouter";
import type { Instance } from "../../../../src/admin/shapes/processes.ts";
import { blamesCode } from "../../../../src/process/blame.ts";
import { isLive } from "../../../../src/store/instances.ts";
import { ask, withQuery } from "../../shared/api.ts";
import { StateBadge } from "../../shared/badge.tsx";
import { count, plural } from "../../shared/format.ts";
import { instanceHref, instancesHref } from "../../shared/links.ts";
import { useLogin } from "../../shared/login.ts";
import { Page, Section } from "../../shared/page.tsx";
import { LIVE_MS } from "../../shared/pulse.ts";
import { Absent } from "../../shared/states.tsx";
import { Time } from "../../shared/time.tsx";
import { nameOf } from "../messages/cells.tsx";
import { useOrders } from "./order.tsx";
import { Standing } from "./standing.tsx";
import { Timeline } from "./timeline.tsx";

const BACK = { label: "Processes", href: "/processes" };
const PAGE = 50;
const TITLE_MAX = 80;

export default function InstanceScreen() {
  const { id } = useParams<{ id: string }>();
  return <Followed key={id} id={id} />;
}

function Followed({ id }: { id: string }) {
  // With none, it follows the end of the history.
  const [from, setFrom] = useState<number>();
  const query = useQuery({
    queryKey: [instanceHref(id), from],
    queryFn: ({ signal }) =>
      ask<Instance>("GET", withQuery(instanceHref(id), { from, limit: PAGE }), undefined, signal),
    refetchInterval: ({ state: { data } }) => (data && isLive(data.state) ? LIVE_MS : false),
    placeholderData: keepPreviousData,
  });
  const { data } = query;
  if (data) return <Told instance={data} from={from} onFrom={setFrom} />;
  return (
    <Page title="Instance" about={id} back={BACK}>
      <Absent what="instance" query={query} />
    </Page>
  );
}

interface Props {
  instance: Instance;
  from?: number;
  onFrom: (from?: number) => void;
}

function Told({ instance, from, onFrom }: Props) {
  const { id, key, process, state, sight, events, history, outdated } = instance;
  const { may } = useLogin();
  const { give, dialog } = useOrders(() => onFrom(undefined));
  const name = nameOf(id, key);
  const pages = Math.ceil(events / PAGE);
  const first = (history[0]?.place ?? 0) + 1;
  const extent =
    pages > 1
      ? `Events ${count(first)} to ${count(first + history.length - 1)} of ${count(events)}.`
      : `${plural(events, "event")}.`;
  return (
    <Page
      title={`${process} ${name.length > TITLE_MAX ? `${name.slice(0, TITLE_MAX)}…` : name}`}
      about={<About instance={instance} />}
      back={BACK}
      badge={<StateBadge state={state} />}
      actions={
        may("operate") &&
        isLive(state) && (
          <>
            {state === "suspended" && (
              <Button
                leftSection={<RotateCw size={15} />}
                onClick={() => give("retry", { ids: [id] }, outdated && blamesCode(instance.code))}
              >
                Retry
              </Button>
            )}
            {state !== "suspended" && outdated && (
              <Button variant="default" onClick={() => give("retry", { ids: [id] }, true)}>
                Move to the current release
              </Button>
            )}
            <Button variant="default" leftSection={<Ban size={15} />} onClick={() => give("terminate", { ids: [id] })}>
              Terminate
            </Button>
          </>
        )
      }
    >
      <Standing instance={instance} />
      <Section
        title="Timeline"
        about={`${extent}${sight === "masked" ? " Fields that are marked as sensitive are masked." : ""}`}
        actions={
          pages > 1 && (
            <Pagination
              size="sm"
              total={pages}
              value={from === undefined ? pages : from / PAGE + 1}
              onChange={(page) => onFrom(page === pages ? undefined : (page - 1) * PAGE)}
              getItemProps={(page) => ({ "aria-label": `Page ${page}` })}
              getControlProps={(control) => ({ "aria-label": control === "next" ? "Later" : "Earlier" })}
            />
          )
        }
      >
        <Timeline events={history} />
      </Section>
      {dialog}
    </Page>
  );
}

function About({ instance: { id, key, process, started, release, outdated, parent } }: { instance: Instance }) {
  const to = (href: string, words: ReactNode) => (
    <Anchor component={Link} href={href} inherit underline="always">
      {words}
    </Anchor>
  );
  return (
    <>
      {nameOf(id, key) !== id && <>{id} · </>}an instance of {to(instancesHref({ process }), process)} · started{" "}
      <Time at={started} absolute />
      {parent && <> by {to(instanceHref(parent), "its parent")}</>}
      {release !== null && <> · on {to("/releases", `release ${release}`)}</>}
      {outdated && ", whose code has changed since"}
    </>
  );
}
