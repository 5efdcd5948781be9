import { groupBy } from "../../message/group.ts";
import { totalOf } from "../backlog.ts";
import { keyOf, placeOf, type Finding, type Sensor } from "./sensor.ts";
import { advice, argument, messages, ownerOf, why } from "./words.ts";

/** One cause for each flow, place and code, however many messages it has. */
export const suspended: Sensor = {
  sense({ backlogs }) {
    const groups = groupBy(
      backlogs.filter(({ state }) => state === "suspended"),
      ({ flow, stage, code = "" }) => keyOf("suspended", flow, stage, code),
    );
    return [...groups].map(([key, group]): Finding => {
      const [{ flow, stage, code }] = group;
      const count = totalOf(group);
      const place = `in flow ${flow}${stage && ` at ${stage}`}`;
      const filter = `--flow ${argument(flow)}${code ? ` --code ${code}` : ""}`;
      return {
        key,
        cause: "suspended",
        title: `${messages(count, "is", "are")} suspended ${place}${why(code)}`,
        remedy: advice(
          group[0],
          `See why with "crossdock messages summary ${filter}", and go on with "crossdock messages resume ${filter}".`,
        ),
        over: `No more messages are suspended ${place}${code ? ` with ${code}` : ""}`,
        flows: [ownerOf(flow)],
        to: stage || undefined,
        code,
        count,
        since: Math.min(...group.map(({ since }) => since)),
        explains: [placeOf(flow, stage)],
      };
    });
  },
};
