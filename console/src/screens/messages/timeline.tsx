import { Tabs, Text, ThemeIcon } from "@mantine/core";
import { Ban, Check, CircleHelp, Clock, Funnel, Merge, Minus, Split, X, type LucideIcon } from "lucide-react";
import { useState } from "react";
import type { Journey } from "../../../../src/admin/shapes/journey.ts";
import { colorOf } from "../../shared/badge.tsx";
import { Time } from "../../shared/time.tsx";
import classes from "./messages.module.css";
import { Panel, type View } from "./panel.tsx";
import { firstOf, pointsOf } from "./points.ts";

const ICONS: Record<string, LucideIcon> = {
  passed: Check,
  delivered: Check,
  failed: X,
  suspended: X,
  waiting: Clock,
  filtered: Funnel,
  terminated: Ban,
  split: Split,
  aggregated: Merge,
  unrouted: Minus,
  unknown: CircleHelp,
};

/** A try that is due waits for its turn. */
export function NextTry({ at }: { at: string }) {
  return Date.parse(at) > Date.now() ? <Time at={at} /> : "now";
}

/** From receipt to each delivery, with the body of the stop that is chosen beside it. */
export function Timeline({ journey }: { journey: Journey }) {
  const [chosen, setChosen] = useState<string | null>(null);
  const [view, setView] = useState<View>("body");
  const points = pointsOf(journey);
  const point = points.find(({ id }) => id === chosen) ?? firstOf(points);
  return (
    <Tabs unstyled orientation="vertical" value={point.id} onChange={setChosen} className={classes.timeline}>
      <Tabs.List aria-label="Steps and destinations" className={classes.points}>
        {points.map(({ id, name, status, summary, at, nextAttempt }) => {
          const Icon = ICONS[status];
          return (
            <Tabs.Tab key={id} value={id} className={classes.point}>
              <ThemeIcon
                component="span"
                size={24}
                radius="xl"
                variant="light"
                color={status === "passed" ? "teal" : colorOf(status)}
              >
                <Icon size={14} />
              </ThemeIcon>
              <span className={classes.words}>
                <Text span display="block" size="sm" fw={500} truncate title={name}>
                  {name}
                </Text>
                <Text span display="block" size="xs" c="dimmed">
                  {summary}
                  {summary && (at ?? nextAttempt) && " · "}
                  {nextAttempt ? (
                    <>
                      next try <NextTry at={nextAttempt} />
                    </>
                  ) : (
                    at && <Time at={at} />
                  )}
                </Text>
              </span>
            </Tabs.Tab>
          );
        })}
      </Tabs.List>
      {points.map(({ id }) => (
        <Tabs.Panel key={id} value={id} className={classes.panel}>
          {id === point.id && <Panel journey={journey} point={point} view={view} onView={setView} />}
        </Tabs.Panel>
      ))}
    </Tabs>
  );
}
