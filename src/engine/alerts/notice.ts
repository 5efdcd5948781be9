import { basename } from "node:path";
import { envelopeBytes } from "../envelope.ts";
import type { Onward } from "../junctions/onward.ts";
import type { Incident } from "./incidents.ts";
import { ALERTS_FLOW, type Cause } from "./names.ts";
import { spanInWords, timeInWords } from "./words.ts";

/** The body of an alert. Its type for `check` is in project/alerts.ts. */
export interface Notice {
  text: string;
  state: "raised" | "cleared" | "test";
  id: string;
  cause: Cause | "test";
  title: string;
  remedy: string;
  /** Several are joined by commas, so that a row of a table or of a CSV file can hold it. */
  flow: string | null;
  to: string | null;
  system: string | null;
  code: string | null;
  count: number;
  since: string;
  at: string;
  project: string;
  link: string | null;
}

/** The hub that sends it. */
export interface Sender {
  root: string;
  /** Of its console. */
  url?: string;
  now: number;
}

export function factsOf({ id, since, finding }: Pick<Incident, "id" | "since" | "finding">) {
  const { cause, title, remedy, flows, to = null, system = null, code = null, count } = finding;
  return { id, cause, title, remedy, flows, to, system, code, count, since: new Date(since).toISOString() };
}

type Facts = Omit<Notice, "text" | "state" | "flow" | "at" | "project" | "link"> & { flows: string[] };

function write(
  state: Notice["state"],
  { flows, ...facts }: Facts,
  lines: string[],
  { root, url, now }: Sender,
): Notice {
  const project = basename(root);
  const link = url === undefined ? null : `${url.replace(/\/+$/, "")}/problems`;
  const text = [`[${project}] ${lines[0]}`, ...lines.slice(1), state !== "cleared" && link].filter(Boolean).join("\n");
  const flow = flows.join(", ") || null;
  return { text, state, ...facts, flow, at: new Date(now).toISOString(), project, link };
}

export function raising(incident: Incident, sender: Sender): Notice {
  const { since, finding } = incident;
  const lines = [
    `${finding.title}.`,
    `Since ${timeInWords(since)} (${spanInWords(sender.now - since)}).`,
    finding.remedy,
  ];
  return write("raised", factsOf(incident), lines, sender);
}

export function clearing(incident: Incident, sender: Sender): Notice {
  const { since, goneAt = sender.now, finding } = incident;
  const line = `Cleared after ${spanInWords(goneAt - since)}: ${finding.over}.`;
  return write("cleared", { ...factsOf(incident), title: finding.over, remedy: "", count: 0 }, [line], sender);
}

export function testing(id: string, sender: Sender): Notice {
  const [title, remedy] = ["This is a test of the hub's alerts", "Nothing needs to be done."];
  const since = new Date(sender.now).toISOString();
  const facts = { id, title, remedy, flows: [], to: null, system: null, code: null, count: 0, since };
  return write("test", { ...facts, cause: "test" }, [`${title}. ${remedy}`], sender);
}

/** Its key keeps the notice that a cause has cleared behind the alert itself. */
export function post(onward: Onward, body: Notice, to: string[]): void {
  const data = envelopeBytes({ key: body.id, headers: { to }, body });
  onward.add(ALERTS_FLOW, { data, start: 0, end: data.length }, false);
}
