import type { AlertRule, Recipient } from "../release.ts";
import type { Incident } from "./incidents.ts";
import type { Cause } from "./names.ts";
import type { Finding } from "./sensor.ts";

const MINUTE = 60_000;
// Outages and backlogs often mend by themselves. For the others, a minute lets the count be worth telling.
const AFTER_MS: Partial<Record<Cause, number>> = { down: 5 * MINUTE, stalled: 15 * MINUTE };

export function afterOf(rule: AlertRule, { cause, afterMs }: Pick<Finding, "cause" | "afterMs">): number {
  return rule.afterMs ?? afterMs ?? AFTER_MS[cause] ?? MINUTE;
}

export function shortestAfter(rules: AlertRule[], cause: Cause): number {
  return Math.min(...rules.filter(({ on }) => on.includes(cause)).map((rule) => afterOf(rule, { cause })));
}

export function rulesFor(rules: AlertRule[], { cause, flows }: Finding): AlertRule[] {
  return rules.filter((rule) => rule.on.includes(cause) && (rule.flows?.some((flow) => flows.includes(flow)) ?? true));
}

export function recipientsOf(rules: AlertRule[]): Recipient[] {
  return [...new Map(rules.flatMap(({ to }) => to).map((recipient) => [recipient.name, recipient])).values()];
}

/** The destinations that have been told, by the names that they have now: a `map` or a `where` may be part of one. */
export function toldOf(rules: AlertRule[], { told }: Incident): string[] {
  const all = recipientsOf(rules);
  const renamed = told.filter(({ name }) => !all.some((recipient) => recipient.name === name));
  const was = ({ name, target }: Recipient) =>
    told.some((one) => one.name === name) || renamed.some((one) => one.target === target);
  return all.filter(was).map(({ name }) => name);
}

/** Who is yet to be told, and by which rule. */
export function untoldOf(rules: AlertRule[], incident: Incident, incidents: Map<string, Incident>) {
  const reason = incidents.get(incident.because ?? "");
  const informed = recipientsOf(reason ? rulesFor(rules, reason.finding) : []).map(({ name }) => name);
  const spared = [...toldOf(rules, incident), ...informed];
  return rulesFor(rules, incident.finding).flatMap((rule) =>
    rule.to.flatMap((recipient) => (spared.includes(recipient.name) ? [] : { rule, recipient })),
  );
}

/** When this rule tells of it. */
export function dueAt(rule: AlertRule, { since, excusedUntil = since, finding }: Incident): number {
  return Math.max(since, excusedUntil) + afterOf(rule, finding);
}
