import { Anchor, Button, Code, Text, ThemeIcon } from "@mantine/core";
import {
  ArrowRight,
  Check,
  ChevronDown,
  ChevronRight,
  Clock,
  Flag,
  GitBranch,
  Mail,
  Moon,
  Play,
  Radio,
  Undo2,
  UserRound,
  X,
  type LucideIcon,
} from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import type { Event } from "../../../../src/admin/shapes/processes.ts";
import { Code as Viewer } from "../../shared/code.tsx";
import { sentence } from "../../shared/explain.ts";
import { count, duration } from "../../shared/format.ts";
import { instanceHref, messageHref } from "../../shared/links.ts";
import { Time } from "../../shared/time.tsx";
import classes from "./timeline.module.css";

const TONES: Record<Event["tone"], [color: string, icon: LucideIcon]> = {
  began: ["blue", ArrowRight],
  done: ["teal", Check],
  failed: ["red", X],
  undo: ["orange", Undo2],
  operator: ["gray", UserRound],
};

const ICONS: Record<string, LucideIcon> = {
  started: Play,
  wait: Clock,
  received: Mail,
  sleep: Moon,
  publish: Radio,
  child: GitBranch,
  completed: Flag,
};

export function Timeline({ events }: { events: Event[] }) {
  return (
    <ol className={classes.events} aria-label="Events">
      {events.map((event) => (
        <Item key={event.place} event={event} />
      ))}
    </ol>
  );
}

function Item({ event }: { event: Event }) {
  const { at, kind, tone, words, step, until, tookMs, code, error, answer, body, cut, message, instance } = event;
  const [opened, setOpened] = useState(false);
  const [color, standard] = TONES[tone];
  const Icon = ICONS[kind] ?? standard;
  const Chevron = opened ? ChevronDown : ChevronRight;
  const link = (href: string, label: string) => (
    <Anchor component={Link} href={href} inherit underline="always">
      {label}
    </Anchor>
  );
  return (
    <li className={classes.event}>
      <ThemeIcon size={24} radius="xl" variant="light" color={color}>
        <Icon size={14} />
      </ThemeIcon>
      <div className={classes.words}>
        <Text size="sm" fw={500}>
          {words}
          {until && (
            <>
              , until <Time at={until} absolute />
            </>
          )}
        </Text>
        {error && (
          <Text size="sm">
            {sentence(error)} <Code>{code}</Code>
          </Text>
        )}
        {answer && (
          <Text size="sm" lineClamp={4}>
            Its answer: {answer}
          </Text>
        )}
        <div className={classes.facts}>
          <Time at={at} absolute />
          {step !== undefined && <span>step {count(step)}</span>}
          {tookMs !== undefined && tookMs > 0 && <span>after {duration(tookMs)}</span>}
          {message && link(messageHref(message), "See the message")}
          {instance && link(instanceHref(instance), "See the child")}
          {body !== undefined && (
            <Button
              size="compact-xs"
              variant="subtle"
              color="gray"
              leftSection={<Chevron size={13} />}
              aria-expanded={opened}
              aria-label={`Body: ${words}`}
              onClick={() => setOpened(!opened)}
            >
              Body
            </Button>
          )}
        </div>
        {opened && body !== undefined && (
          <div className={classes.body}>
            <Viewer label={`The body of: ${words}`} language="json" value={body} maxHeight="20rem" />
            {cut && (
              <Text size="xs" c="dimmed" mt={4}>
                It is too long to be shown whole.
              </Text>
            )}
          </div>
        )}
      </div>
    </li>
  );
}
