import { Anchor, CloseButton, Group, Paper, Progress, Stack, Text } from "@mantine/core";
import { useState } from "react";
import { Link } from "wouter";
import type { Overview } from "../../../src/admin/shapes/overview.ts";
import { dropDrain, standing, useDrains, type Drain } from "../shared/drains.ts";
import { count, duration, plural } from "../shared/format.ts";
import { usePulse } from "../shared/pulse.ts";

/** Follows what was resumed, on whichever screen the operator goes to. */
export function Drains() {
  return useDrains().map((drain) => <Draining key={drain.id} drain={drain} />);
}

const VERBS = { resume: ["Resuming", "Resumed"], resubmit: ["Resubmitting", "Resubmitted"] };

function progressOf(drain: Drain, overview: Overview | undefined) {
  const at = overview ? Date.parse(overview.at) : 0;
  const giving = at <= (drain.given ?? Infinity);
  if (!overview || at <= drain.began || (giving && drain.action === "resubmit"))
    return { left: drain.count, failed: 0, over: false, note: "" };
  const { waiting, suspended, arriving, paused, down } = standing(overview, drain);
  const hindrance = paused ? `${paused} is paused` : down && `${down} is down`;
  // Under traffic, something is always on its way.
  const over = !giving && (waiting === 0 || (!hindrance && waiting <= Math.min(arriving, drain.count / 100)));
  // Until the order is through, it may just not have reached these.
  const extra = Math.max(0, suspended - drain.suspended);
  const left = over ? 0 : Math.min(waiting + (giving ? extra : 0), drain.count);
  const gone = drain.count - left;
  const ms = (left * (at - drain.began)) / gone;
  const estimate = gone > drain.count / 20 && ms > 2000 ? `about ${duration(ms, 0)} to go` : "";
  return { left, over, failed: giving ? 0 : Math.min(gone, extra), note: hindrance ?? estimate };
}

function Draining({ drain }: { drain: Drain }) {
  const [end, setEnd] = useState<ReturnType<typeof progressOf>>();
  const { data } = usePulse(end ? 5000 : 1000);
  const progress = end ?? progressOf(drain, data);
  const { left, failed, over, note } = progress;
  if (over && !end) setEnd(progress);
  const share = (part: number) => (100 * part) / Math.max(1, drain.count);
  const where = drain.flows.length === 1 ? ` in ${drain.flows[0]}` : "";
  return (
    <Paper withBorder shadow="xs" px="md" py="sm">
      <Stack gap={6}>
        <Group justify="space-between" wrap="nowrap" align="flex-start">
          <Text size="sm" style={{ overflowWrap: "anywhere" }}>
            <span role="status">
              <b>
                {VERBS[drain.action][drain.given ? 1 : 0]} {plural(drain.count, "message")}
                {where}.
              </b>{" "}
              {over && (failed > 0 ? "Done." : "All have gone through.")}
            </span>
            {!over && `${count(left)} still waiting${note && `, ${note}`}.`}{" "}
            {failed > 0 && (
              <Anchor component={Link} href="/problems" c="red">
                {count(failed)} suspended since.
              </Anchor>
            )}
          </Text>
          <CloseButton size="sm" aria-label="Hide this progress" onClick={() => dropDrain(drain.id)} />
        </Group>
        <Progress.Root size={6} transitionDuration={900}>
          <Progress.Section value={share(drain.count - left - failed)} color="teal.6" aria-label="Gone through" />
          <Progress.Section value={share(failed)} color="red.6" aria-label="Suspended since" />
        </Progress.Root>
      </Stack>
    </Paper>
  );
}
