import { Code, Group } from "@mantine/core";
import { Unplug } from "lucide-react";
import type { Group as MessageGroup } from "../../../../src/admin/shapes/messages.ts";
import { plural } from "../../shared/format.ts";
import { flowHref, instancesHref, messagesHref } from "../../shared/links.ts";
import { NextTry } from "../../shared/next-try.tsx";
import { Time } from "../../shared/time.tsx";
import type { Outage } from "../../shared/trouble.ts";
import { Cause, To } from "./cause.tsx";

const PLACES_MAX = 8;

function linkOf({ flow: { flow, process }, stop, trouble }: Outage["places"][number]): [href: string, words: string] {
  if (stop?.waiting) {
    const href = messagesHref({ state: "waiting", flow: stop.flow, to: stop.to });
    return [href, `${plural(stop.waiting, "message")} waiting in ${flow}`];
  }
  if (!process) return [flowHref(flow), `See the flow ${flow}`];
  const href = instancesHref({ process: process.name, state: "waiting", code: trouble.code });
  return [href, `See the instances of ${process.name} that wait`];
}

export function Down({ outage: { name, trouble, places }, groups }: { outage: Outage; groups: MessageGroup[] }) {
  const trying = places.filter(({ flow }) => flow.state !== "paused");
  const [nextTry = null] = trying.flatMap(({ trouble }) => trouble.nextTry ?? []).sort();
  const sends = places.some(({ stop }) => stop);
  const waits = groups.find(
    ({ flow, to, code }) => code === trouble.code && places.some(({ stop }) => stop?.flow === flow && stop.to === to),
  );
  const links = new Map(places.map(linkOf));
  const calm = sends && trouble.nextTry ? "Its messages wait, and go on by themselves once it is back." : "";
  return (
    <Cause
      icon={Unplug}
      title={sends ? `${name} is down` : `${name} cannot be read`}
      facts={
        <>
          <Code>{trouble.code}</Code>
          <span>
            Began <Time at={trouble.since} />,{" "}
            {trying.length > 0 ? <NextTry at={nextTry} /> : "and is not tried while paused"}
          </span>
        </>
      }
      error={trouble.error}
      example={waits && { id: waits.example, to: waits.to, code: waits.code }}
      remedy={trouble.remedy ?? calm}
    >
      <Group gap="lg" style={{ rowGap: 4 }}>
        {[...links].slice(0, PLACES_MAX).map(([href, words]) => (
          <To key={href} href={href}>
            {words}
          </To>
        ))}
        {links.size > PLACES_MAX && <To href="/flows">and {links.size - PLACES_MAX} more</To>}
      </Group>
    </Cause>
  );
}
