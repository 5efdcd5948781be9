import { Group, Text } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import { SearchX, Workflow } from "lucide-react";
import { useMemo, useState } from "react";
import { useFlowFilter } from "../../shared/flow-filter.tsx";
import { count } from "../../shared/format.ts";
import { Section } from "../../shared/page.tsx";
import { usePages } from "../../shared/pager.tsx";
import { Empty } from "../../shared/states.tsx";
import type { Folded } from "../../shared/syncs.ts";
import { needsAttention } from "../../shared/trouble.ts";
import { graphOf } from "./graph.ts";
import { layOut, pathOf, spread } from "./layout.ts";
import classes from "./map.module.css";
import { MapNode } from "./node.tsx";

// More than these make a wall of lines that tells nothing.
const FLOWS_MAX = 12;
const ZOOM_MIN = 0.85;

export function FlowMap({ flows }: { flows: Folded[] }) {
  const { found, controls } = useFlowFilter(flows);
  // No trouble must be on a later page. A map that has only one keeps its order, whatever happens.
  const urgentFirst = (a: Folded, b: Folded) => Number(needsAttention(b)) - Number(needsAttention(a));
  const { shown, pager } = usePages(found.length > FLOWS_MAX ? found.toSorted(urgentFirst) : found, FLOWS_MAX);
  return (
    <Section title="Systems and flows" actions={controls}>
      {flows.length === 0 && (
        <Empty icon={Workflow} title="The project has no flows yet">
          A flow takes messages from a source to its destinations. Add one to crossdock.yaml, and deploy it.
        </Empty>
      )}
      {flows.length > 0 &&
        (shown.length > 0 ? <Drawing flows={shown} /> : <Empty icon={SearchX} title="No flow matches" />)}
      {pager && (
        <Group justify="space-between" mt="sm">
          <Text size="xs" c="dimmed">
            {shown.length} of {count(found.length)} flows. Those that need attention come first.
          </Text>
          {pager}
        </Group>
      )}
    </Section>
  );
}

function Drawing({ flows }: { flows: Folded[] }) {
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
