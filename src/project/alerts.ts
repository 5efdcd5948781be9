import { ALERTS_FLOW, CAUSES } from "../engine/alerts/names.ts";
import type { AlertRule } from "../engine/release.ts";
import { UNKNOWN, withBody } from "../steps/compiler/shape.ts";
import { compileDestination, typedText, type CompiledDestination } from "./destinations.ts";
import type { Entry } from "./entry.ts";
import type { CompiledFlow } from "./flows.ts";
import { generatedFlow } from "./generated.ts";
import { alertOptions } from "./schemas.ts";
import type { FlowContext } from "./sources.ts";

/** The type of a `Notice`, for `check`. */
const NOTICE = `{ text: string; state: "raised" | "cleared" | "test"; id: string; cause: ${CAUSES.map((cause) => `"${cause}"`).join(" | ")} | "test"; title: string; remedy: string; flow: string | null; to: string | null; system: string | null; code: string | null; count: number; since: string; at: string; project: string; link: string | null }`;

/** The rules, and the one flow that has all their destinations. `names` are those of the project's flows. */
export function compileAlerts(
  entries: Entry[],
  names: string[],
  project: Omit<FlowContext, "owner" | "name">,
): { rules: AlertRule[]; flows: CompiledFlow[] } {
  const flow = { ...project, name: ALERTS_FLOW, owner: "alerts" };
  // Rules that say the same of a destination share it, so that it is told once.
  const known = new Map<string, CompiledDestination | undefined>();
  const read = entries.flatMap((entry) => {
    entry.name = "an alert rule";
    const options = entry.parse(alertOptions);
    for (const place of entry.get("flows")?.items() ?? [])
      if (options && !names.includes(String(place.value))) place.unknown("flow", String(place.value), names);
    const items = entry.get("to")?.items() ?? [];
    if (options && items.length === 0) entry.fault("project.missing_key", 'an alert rule needs "to"');
    const destinations = items.flatMap((item) => {
      const text = typedText(item);
      if (!known.has(text)) known.set(text, compileRecipient(item, flow));
      return known.get(text) ?? [];
    });
    // The name that it has before it is told apart from others.
    return options ? { options, to: destinations.map(({ plan }) => ({ plan, target: plan.name })) } : [];
  });
  const all = [...known.values()].filter((destination) => destination !== undefined);
  if (all.length === 0) return { rules: [], flows: [] };
  const flows = [generatedFlow(ALERTS_FLOW, "alerts", all, addressed)];
  const rules = read.map(({ options: { on = [...CAUSES], after, flows }, to }) => ({
    on: [on].flat(),
    afterMs: after,
    flows: flows === undefined ? undefined : [flows].flat(),
    to: to.map(({ plan, target }) => ({ name: plan.name, target })),
  }));
  return { rules, flows };
}

function compileRecipient(entry: Entry, flow: FlowContext): CompiledDestination | undefined {
  const remedy = "Give it a where, or a rule of its own.";
  entry.get("otherwise")?.label.fault("project.invalid", "otherwise does not apply to alerts", remedy);
  // Whoever knows the path of a chat's webhook can post to it, and an error's answer may repeat it.
  const target = entry.get("http");
  const path = /\/\/[^/]+(\/[^\s?{]{16,})/.exec(String(target?.value))?.[1];
  if (path && /^(\w+ +)?\$\{[^}]*\}$/.test(target!.typed!)) entry.file.context.secrets.add(path);
  return compileDestination(entry, withBody(UNKNOWN, NOTICE), { ordered: false }, flow);
}

/** Each alert names the destinations that it is for. */
function addressed({ plan, program }: CompiledDestination): string {
  const where = `($m) => $m.headers.to.includes(${JSON.stringify(plan.name)}) && (!own.where || own.where($m))`;
  return `((own) => ({ ...own, where: ${where} }))(${program})`;
}
