import { HubError } from "../message/errors.ts";
import { FLOW_STAGE, type LogState, type StageLoad, type Store } from "../store/store.ts";
import { ONE_KEY } from "./keys.ts";
import type { Release } from "./release.ts";

/** Refuses a release that has no place for messages that are still unfinished. */
export function checkFit(release: Release, logs: LogState[], load: StageLoad[]): void {
  const unread = logs.map(({ log, head, cursor }) => ({ flow: log, stage: FLOW_STAGE, count: head - cursor }));
  const open = [...load, ...unread].filter(({ count }) => count > 0);
  for (const { flow, stage } of open) {
    const plan = release.flows.find(({ name }) => name === flow);
    if (plan && (stage === FLOW_STAGE || plan.destinations.some(({ name }) => name === stage))) continue;
    const count = open.reduce((sum, at) => sum + (at.flow === flow && (!plan || at.stage === stage) ? at.count : 0), 0);
    const messages = count === 1 ? "1 unfinished message" : `${count} unfinished messages`;
    const name = JSON.stringify(stage);
    throw plan
      ? new HubError("release.strands", `flow ${flow} no longer has the destination ${name}, which has ${messages}`, {
          remedy:
            `To let another destination take them over, give it name: ${name}. ` +
            `To give them up: crossdock messages terminate --flow ${flow} --to ${name}`,
        })
      : new HubError("release.strands", `the project no longer has the flow ${flow}, which has ${messages}`, {
          remedy: `Put the flow back until they are finished. To give them up: crossdock messages terminate --flow ${flow}`,
        });
  }
}

/** Messages are held either by their own keys or all as one. A change between the two would let others overtake them. */
export async function checkOrder(release: Release, store: Store, load: StageLoad[]): Promise<void> {
  for (const { flow, stage, state } of load) {
    const plan = release.flows.find(({ name }) => name === flow)!;
    const { ordered } = plan.destinations.find(({ name }) => name === stage) ?? plan;
    const [key] = state === "ready" ? [] : await store.heldKeys(flow, stage, 1);
    if (key === undefined || (key === ONE_KEY) === ordered) continue;
    throw new HubError(
      "release.reorders",
      `flow ${flow} has failed messages that hold others back, so ordered cannot be ${ordered ? "set" : "taken off"} now`,
      {
        remedy: `Put it back until they are resumed or terminated. See: crossdock messages summary --flow ${flow}`,
      },
    );
  }
}
