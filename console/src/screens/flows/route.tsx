import { Anchor, Code, Group, Table, Text } from "@mantine/core";
import { CornerDownRight, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { FlowDetail, LiveFlow, Stop, Trouble } from "../../../../src/admin/shapes/overview.ts";
import { StateBadge } from "../../shared/badge.tsx";
import { Count } from "../../shared/count.tsx";
import { iconOf, sourceWords } from "../../shared/ends.ts";
import { sentence } from "../../shared/explain.ts";
import { flowHref, instancesHref, messagesHref } from "../../shared/links.ts";
import { NextTry } from "../../shared/next-try.tsx";
import { Section } from "../../shared/page.tsx";
import { Time } from "../../shared/time.tsx";
import { Instances } from "./instances.tsx";

const ROLES = { step: "At step", destination: "To", onComplete: "On complete" };

/** A step is listed once already. It gets a row of its own if it calls something, or holds messages. */
function isTelling({ role, ends, waiting, suspended }: Stop): boolean {
  return role !== "step" || ends.length + waiting + suspended > 0;
}

/** A flow from its source to its destinations, with what stands at each. */
export function Route({ live, steps }: { live: LiveFlow; steps: FlowDetail["steps"] }) {
  const { flow, source, trouble, stops, state, inSteps, process } = live;
  const paused = state === "paused";
  return (
    <Section title="Route" flush>
      <Table miw={620} style={{ overflowWrap: "anywhere" }}>
        <Table.Thead>
          <Table.Tr>
            <Table.Th colSpan={2}>Stage</Table.Th>
            <Table.Th w={90}>State</Table.Th>
            <Table.Th ta="right" w={100}>
              Waiting
            </Table.Th>
            <Table.Th ta="right" w={100}>
              Suspended
            </Table.Th>
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          <Stage
            role="From"
            icon={iconOf(source ?? { kind: "flow" })}
            trouble={trouble}
            paused={paused}
            watched={live.runs}
          >
            {process ? <Instances process={process} /> : sourceWords(source)}
          </Stage>
          <Stage role="Steps" icon={CornerDownRight} backlog={{ flow, ...inSteps }}>
            {steps.length === 0 && "None"}
            {steps.map(({ step, detail }, index) => (
              <div key={index}>
                {step} {detail && <Code>{detail}</Code>}
              </div>
            ))}
          </Stage>
          {stops.filter(isTelling).map((stop) => (
            <Stage
              key={`${stop.flow}\n${stop.to}`}
              role={process && stop.role === "step" ? "Calls" : ROLES[stop.role]}
              icon={stop.ends.length > 0 ? iconOf(stop.ends[0]) : CornerDownRight}
              trouble={stop.trouble}
              paused={paused}
              watched={stop.ends.length > 0}
              backlog={stop}
            >
              <StopName stop={stop} />
            </Stage>
          ))}
        </Table.Tbody>
      </Table>
    </Section>
  );
}

function StopName({ stop: { to, role, ends } }: { stop: Stop }) {
  const [{ kind, name } = { kind: "", name: "" }, backup] = ends;
  if (role === "step") return to;
  if (kind === "topic") return `topic ${name}`;
  if (kind !== "flow" && kind !== "trigger" && kind !== "process") return backup ? `${to}, or else ${backup.name}` : to;
  return (
    <Anchor component={Link} href={kind === "process" ? instancesHref({ process: name }) : flowHref(name)}>
      {kind} {name}
    </Anchor>
  );
}

interface StageProps {
  role: string;
  icon: LucideIcon;
  trouble?: Trouble | null;
  paused?: boolean;
  /** It can be down. */
  watched?: boolean;
  backlog?: Pick<Stop, "flow" | "waiting" | "suspended"> & { to?: string };
  children: ReactNode;
}

function Stage({ role, icon: Icon, trouble, paused, watched, backlog, children }: StageProps) {
  return (
    <Table.Tr style={{ verticalAlign: "top" }}>
      <Table.Th scope="row" w={1} c="dimmed" fw={400} style={{ whiteSpace: "nowrap" }}>
        {role}
      </Table.Th>
      <Table.Td pl={0}>
        <Group gap={8} wrap="nowrap" align="flex-start">
          <Icon size={15} color="var(--mantine-color-dimmed)" style={{ marginTop: 3 }} />
          <div>
            {children}
            {trouble && (
              <>
                <Text size="xs" c="red">
                  {sentence(trouble.error)}
                </Text>
                <Text size="xs" c="dimmed">
                  Began <Time at={trouble.since} />
                  {!paused && (
                    <>
                      , <NextTry at={trouble.nextTry} />
                    </>
                  )}
                  . {trouble.remedy}
                </Text>
              </>
            )}
          </div>
        </Group>
      </Table.Td>
      <Table.Td>{watched && <StateBadge state={trouble ? "down" : paused ? "paused" : "up"} />}</Table.Td>
      {(["waiting", "suspended"] as const).map((state) => (
        <Table.Td key={state} ta="right">
          {backlog && (
            <Count
              value={backlog[state]}
              label={`${state} at ${backlog.to ?? "the steps"}`}
              color={state === "suspended" ? "red" : undefined}
              href={messagesHref({ flow: backlog.flow, to: backlog.to, state })}
            />
          )}
        </Table.Td>
      ))}
    </Table.Tr>
  );
}
