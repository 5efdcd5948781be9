import { writeJson } from "../../formats/json/write.ts";
import { bufferOf } from "../../message/bytes.ts";
import { HubError } from "../../message/errors.ts";
import { limitError } from "../../message/limits.ts";
import { checkParams, Triggers } from "../runs/triggers.ts";
import { Handed, type Arrival } from "../segment.ts";
import { oneByOne, type Junction } from "./junction.ts";

const END_CYCLE = "Give a trigger of the cycle a where that ends it. If so many runs are meant, raise limits.hops.";

/** Each further message of a run that starts another counts for more, so that a cycle that fans out is stopped early. */
function hopsOf(message: Arrival): number {
  const { hops } = message.headers;
  const place = message instanceof Handed ? (message.index ?? 0) : message.ordinal;
  return (typeof hops === "number" && hops > 0 ? hops : 0) * (place + 1) + 1;
}

/** The record is the hops, a tab, and the params. */
export const trigger: Junction = {
  writer({ release: { flows, limits }, flow, plan }) {
    const target = flows.find(({ name }) => name === (plan.options as { trigger: string }).trigger)!;
    return (message, value, sink) => {
      // Neither `params` nor a map has made anything of the body.
      const params = value === message.body ? {} : value;
      checkParams(target, params, "The expression under params gave nothing. Mend it or the message, and resume.");
      const hops = flow.cyclic && target.cyclic ? hopsOf(message) : 0;
      if (hops > limits.hops)
        throw new HubError("flow.cycle", limitError("hops", limits).message, { remedy: END_CYCLE });
      sink.ascii(`${hops}\t`);
      writeJson(params, sink);
    };
  },

  open({ hub, plan }) {
    const flow = (plan.options as { trigger: string }).trigger;
    const triggers = new Triggers(hub.store, flow);
    return oneByOne(({ data, start, end }, onward) => {
      const [hops, params] = bufferOf(data).toString("utf8", start, end).split("\t");
      onward.changes.push(triggers.add(onward.now(), params, Number(hops) || undefined).change);
      // Its log gains nothing yet, but it must hear of this commit.
      onward.counts.set(flow, 0);
      return { state: "delivered" };
    });
  },
};
