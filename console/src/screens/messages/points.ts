import type { Journey, Place, Shown } from "../../../../src/admin/shapes/journey.ts";
import type { Query } from "../../shared/api.ts";
import { plural } from "../../shared/format.ts";

/** One stop on the timeline: a stage, or a destination. */
export interface Point {
  id: string;
  name: string;
  /** What the hub calls the place. */
  to?: string;
  /** A message's state or a stage's outcome. */
  status: string;
  /** Below its name. */
  summary: string;
  at?: string;
  nextAttempt?: string;
  stored?: boolean;
  place?: Place;
  /** What it gave, or was sent. */
  text?: string;
  shown?: Shown;
  /** The same as fields, and those that it was given. */
  after?: string;
  before?: string;
  headers?: string;
  values?: Record<string, string>;
  answer?: string;
  error?: string;
  note?: string;
  /** The query of its download. */
  part?: Query;
  destination?: boolean;
}

const ENDINGS: Record<string, string> = {
  failed: "Failed here",
  filtered: "Filtered here",
  waiting: "Waiting here",
  terminated: "Terminated here",
  unknown: "Not known",
};

function capital(text: string): string {
  return text[0].toUpperCase() + text.slice(1);
}

export function pointsOf({ stages, deliveries, passedBy, journey, received, state }: Journey): Point[] {
  let before: string | undefined;
  let headers: string | undefined;
  const points = stages.map((stage, at): Point => {
    const { kind, name, outcome, text, shown } = stage;
    const given = before;
    const change =
      text === undefined || given === undefined
        ? ""
        : text !== given
          ? "Changed the body"
          : stage.headers
            ? "Changed the headers"
            : "No change";
    before = text ?? before;
    headers = stage.headers ?? headers;
    const happened = journey.findLast(({ to, event }) =>
      kind === "repaired" ? event === kind : to !== undefined && to === stage.to,
    );
    const became = at === stages.length - 1 && /^(split|aggregated)$/.test(state) && outcome === "passed";
    return {
      ...stage,
      id: `stage-${at}`,
      name: /^(arrived|typed|repaired|steps)$/.test(kind) ? capital(name) : name,
      status: became ? state : outcome,
      summary: became ? (state === "split" ? "Split into its items" : "Joined a group") : (ENDINGS[outcome] ?? change),
      at: at === 0 ? received : happened?.at,
      after: shown?.form === "whole" ? text : undefined,
      before: given,
      headers,
      part: { stage: at },
    };
  });
  for (const delivery of deliveries) {
    const { to, state, backup, attempts = 0, sent, framed = sent, fields, error, answer, nextAttempt } = delivery;
    const summary = [
      capital(state),
      backup && `by its backup ${backup}`,
      attempts > 1 && `after ${plural(attempts, "attempt")}`,
    ]
      .filter(Boolean)
      .join(" ");
    // A call is a step, and has a delivery only while it has not passed.
    const step = points.findLast((point) => point.to === to && !point.destination);
    if (step) Object.assign(step, { error, answer, nextAttempt, at: delivery.at });
    else
      points.push({
        ...delivery,
        id: `to-${points.length}`,
        name: `To ${to}`,
        status: state,
        summary,
        text: framed,
        after: fields,
        before,
        part: { to },
        destination: true,
      });
  }
  const note = "Its where does not match this message, or it comes after a destination that does not have it yet.";
  for (const to of passedBy)
    points.push({
      id: `to-${points.length}`,
      name: `To ${to}`,
      status: "unrouted",
      summary: "Not sent there",
      note,
      destination: true,
    });
  return points;
}

/** The one that an operator would look at first. */
export function firstOf(points: Point[]): Point {
  const troubled = ["suspended", "failed", "waiting", "terminated", "filtered"].flatMap((status) =>
    points.filter((point) => point.status === status),
  );
  return troubled[0] ?? points[0];
}
