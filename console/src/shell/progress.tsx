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

function progressOf(drain: Drain, overview: Overview | undefined) {
  const ms = overview ? Date.parse(overview.at) - drain.at : 0;
  if (!overview || ms <= 0) return { left: drain.count, failed: 0, over: false, note: "" };
  const { waiting, suspended, arriving, paused, down } = standing(overview, drain);
  const hindrance = paused ? `${paused} is paused` : down && `${down} is down`;
  // Under traffic, something is always on its way.
  const over = waiting === 0 || (!hindrance && waiting <= Math.min(arriving, drain.count / 100));
  const left = over ? 0 : Math.min(waiting, drain.count);
  const gone = drain.count - left;
  const estimate = gone > 0 && ms > 2000 ? `about ${duration(Math.max(1000, (left * ms) / gone), 0)} to go` : "";
  return { left, over, failed: Math.min(gone, Math.max(0, suspended - drain.suspended)), note: hindrance ?? estimate };
}

function Draining({ drain }: { drain: Drain }) {
  const [end, setEnd] = useState<ReturnType<typeof progressOf>>();
  const { data } = usePulse(end ? 5000 : 1000);
  const progress = end ?? progressOf(drain, data);
  const { left, failed, over, note } = progress;
  if (over && !end) setEnd(progress);
  const share = (part: number) => (100 * part) / drain.count;
  const where = drain.flows.length === 1 ? ` in ${drain.flows[0]}` : "";
  return (
    <Paper withBorder shadow="xs" px="md" py="sm">
      <Stack gap={6}>
        <Group justify="space-between" wrap="nowrap" align="flex-start">
          <Text size="sm" style={{ overflowWrap: "anywhere" }}>
            <span role="status">
              <b>
                {drain.verb} {plural(drain.count, "message")}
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
          <CloseButton size="sm" aria-label="Hide this progress" onClick={() => dropDrain(drain)} />
        </Group>
        <Progress.Root size={6} transitionDuration={900}>
          <Progress.Section value={share(drain.count - left - failed)} color="teal.6" aria-label="Gone through" />
          <Progress.Section value={share(failed)} color="red.6" aria-label="Suspended since" />
        </Progress.Root>
      </Stack>
    </Paper>
  );
}
