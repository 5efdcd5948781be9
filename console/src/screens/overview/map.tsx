import { Anchor, Text } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import { SearchX, Workflow } from "lucide-react";
import { useMemo, useState } from "react";
import { Link } from "wouter";
import type { LiveFlow } from "../../../../src/admin/shapes/overview.ts";
import { useFlowFilter } from "../../shared/flow-filter.tsx";
import { count } from "../../shared/format.ts";
import { Section } from "../../shared/page.tsx";
import { Empty } from "../../shared/states.tsx";
import { needsAttention } from "../../shared/trouble.ts";
import { graphOf } from "./graph.ts";
import { layOut, pathOf, spread } from "./layout.ts";
import classes from "./map.module.css";
import { MapNode } from "./node.tsx";

// More than these make a wall of lines that tells nothing.
const FLOWS_MAX = 30;
const ZOOM_MIN = 0.85;

export function FlowMap({ flows }: { flows: LiveFlow[] }) {
  const { found, controls } = useFlowFilter(flows);
  const urgent = found.toSorted((a, b) => Number(needsAttention(b)) - Number(needsAttention(a)));
  const kept = new Set(urgent.slice(0, FLOWS_MAX));
  // In a long map, trouble must not be out of sight. A short one keeps its order, whatever happens.
  const shown = found.length > FLOWS_MAX ? [...kept] : found;
  return (
    <Section title="Systems and flows" actions={controls}>
      {flows.length === 0 && (
        <Empty icon={Workflow} title="The project has no flows yet">
          A flow takes messages from a source to its destinations. Add one to crossdock.yaml, and deploy it.
        </Empty>
      )}
      {flows.length > 0 &&
        (shown.length > 0 ? <Drawing flows={shown} /> : <Empty icon={SearchX} title="No flow matches" />)}
      {found.length > shown.length && (
        <Text size="xs" c="dimmed" mt="xs">
          These are {FLOWS_MAX} of {count(found.length)} flows, beginning with those that need attention. Filter by a
          flow, system or topic, or see{" "}
          <Anchor component={Link} href="/flows">
            the whole list
          </Anchor>
          .
        </Text>
      )}
    </Section>
  );
}

function Drawing({ flows }: { flows: LiveFlow[] }) {
  const { ref, width: room } = useElementSize<HTMLDivElement>();
  const [pointed, setPointed] = useState<string>();
  const graph = graphOf(flows);
  const shape = JSON.stringify([graph.nodes.map(({ id }) => id), graph.edges.map(({ from, to }) => from + to)]);
  const tight = useMemo(() => layOut(graph), [shape]);
  const laid = useMemo(() => spread(tight, room), [tight, room]);
  const paths = useMemo(() => graph.edges.map((edge, index) => pathOf(laid, edge, index)), [laid]);
  const { width, height, boxes } = laid;
  const zoom = Math.max(ZOOM_MIN, Math.min(1, (room - 1) / width));
  return (
    <div ref={ref} className={classes.view}>
      <div className={classes.map} style={{ width, height, zoom }}>
        <svg className={classes.edges} width={width} height={height} aria-hidden>
          <marker
            id="tip"
            markerUnits="userSpaceOnUse"
            markerWidth={7}
            markerHeight={7}
            refX={6}
            refY={3.5}
            orient="auto"
          >
            <path d="M0 0L7 3.5L0 7z" />
          </marker>
          {graph.edges.map(({ from, to, call, state }, index) => (
            <path
              key={from + to}
              d={paths[index]}
              markerEnd="url(#tip)"
              data-state={state}
              data-call={call || undefined}
              data-aside={(pointed && pointed !== from && pointed !== to) || undefined}
            />
          ))}
        </svg>
        <ul className={classes.map} aria-label="Sources, flows and destinations">
          {graph.nodes.map((node) => (
            <MapNode key={node.id} node={node} box={boxes.get(node.id)!} onPoint={setPointed} />
          ))}
        </ul>
      </div>
    </div>
  );
}
