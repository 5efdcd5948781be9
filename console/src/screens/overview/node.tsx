import { Anchor } from "@mantine/core";
import { Pause, Unplug } from "lucide-react";
import { Link } from "wouter";
import type { LiveFlow } from "../../../../src/admin/shapes/overview.ts";
import type { LiveProcess } from "../../../../src/admin/shapes/processes.ts";
import { iconOf } from "../../shared/ends.ts";
import { brief, rate } from "../../shared/format.ts";
import { flowHref, instancesHref, messagesHref } from "../../shared/links.ts";
import type { Node } from "./graph.ts";
import type { Box } from "./layout.ts";
import classes from "./map.module.css";

const KINDS: Record<string, string> = {
  http: "HTTP",
  soap: "SOAP",
  file: "files",
  table: "database",
  query: "database",
};

// Of a longer path, the end tells more than the start.
const TITLE_MAX = 20;

interface Props {
  node: Node;
  box: Box;
  /** It is under the pointer, or has the focus. */
  onPoint: (id?: string) => void;
}

export function MapNode({ node, box: { x, y, width, height }, onPoint }: Props) {
  const { id, kind, flow, readers, stops } = node;
  const down = kind !== "flow" && [...stops, ...readers].some(({ trouble }) => trouble);
  const paused = flow?.state === "paused";
  const Icon = down ? Unplug : paused ? Pause : iconOf(flow?.process ? { kind: "process" } : node);
  const events = { onMouseEnter: () => onPoint(id), onFocus: () => onPoint(id) };
  return (
    <li
      className={classes.node}
      style={{ left: x - width / 2, top: y - height / 2, width, height }}
      data-kind={kind}
      data-tone={down || flow?.suspended || flow?.process?.counts.suspended ? "red" : paused ? "yellow" : undefined}
      {...events}
      onMouseLeave={() => onPoint()}
      onBlur={() => onPoint()}
    >
      <Icon size={16} />
      <div className={classes.words}>
        {flow?.process ? (
          <ProcessWords flow={flow} process={flow.process} />
        ) : kind === "flow" ? (
          <FlowWords node={node} />
        ) : (
          <EndWords node={node} down={down} />
        )}
      </div>
    </li>
  );
}

function FlowWords({ node: { title, flow } }: { node: Node }) {
  return (
    <>
      <div className={classes.line}>
        <Link href={flowHref(title)} className={classes.title} title={title} aria-label={`Flow ${title}`}>
          {title}
        </Link>
        {flow && flow.rates.received > 0 && <span className={classes.note}>{rate(flow.rates.received)}</span>}
      </div>
      {flow && <FlowNote flow={flow} />}
    </>
  );
}

function FlowNote({ flow: { flow, state, suspended, waiting, rates } }: { flow: LiveFlow }) {
  const paused = state === "paused";
  // What will be gone in a second is no backlog.
  const behind = waiting > (paused ? 0 : rates.delivered);
  const calm = rates.received + rates.delivered > 0 ? "flowing" : "idle";
  return (
    <div className={classes.note}>
      {suspended > 0 ? (
        <Anchor component={Link} href={messagesHref({ flow, state: "suspended" })} c="red" fw={600}>
          {brief(suspended)} suspended
        </Anchor>
      ) : (
        behind && (
          <Anchor component={Link} href={messagesHref({ flow, state: "waiting" })} c="yellow" fw={600}>
            {brief(waiting)} waiting
          </Anchor>
        )
      )}
      {paused ? "paused" : suspended === 0 && !behind && calm}
    </div>
  );
}

function ProcessWords({ flow, process: { name, counts } }: { flow: LiveFlow; process: LiveProcess }) {
  const unfinished = counts.running + counts.waiting;
  const inboxTells = flow.suspended > 0 || flow.state === "paused" || unfinished === 0;
  return (
    <>
      <div className={classes.line}>
        <Link
          href={instancesHref({ process: name })}
          className={classes.title}
          title={name}
          aria-label={`Process ${name}`}
        >
          {name}
        </Link>
        <span className={classes.note}>process</span>
      </div>
      {counts.suspended > 0 ? (
        <div className={classes.note}>
          <Anchor component={Link} href={instancesHref({ process: name, state: "suspended" })} c="red" fw={600}>
            {brief(counts.suspended)} suspended
          </Anchor>
        </div>
      ) : inboxTells ? (
        <FlowNote flow={flow} />
      ) : (
        <div className={classes.note}>{brief(unfinished)} under way</div>
      )}
    </>
  );
}

function EndWords({ node: { title, kind, system, stops }, down }: { node: Node; down: boolean }) {
  const waiting = stops.reduce((sum, stop) => sum + stop.waiting, 0);
  const to = stops.length === 1 ? stops[0].to : system;
  return (
    <>
      <div className={classes.title} title={title}>
        {kind === "file" && title.length > TITLE_MAX ? title.replace(/^.*(?=\/)/, "…") : title}
      </div>
      {kind !== "topic" && (
        <div className={classes.note}>
          {down ? (
            <Anchor component={Link} href="/problems" c="red" fw={600} aria-label={`${title} is down`}>
              down
            </Anchor>
          ) : (
            (KINDS[kind] ?? kind)
          )}
          {down && waiting > 0 && (
            <Anchor component={Link} href={messagesHref({ state: "waiting", to })} c="red">
              {brief(waiting)} waiting
            </Anchor>
          )}
        </div>
      )}
    </>
  );
}
