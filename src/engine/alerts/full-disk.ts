import { problemOf } from "../../message/errors.ts";
import { Space } from "../space.ts";
import { keyOf, type Sensor } from "./sensor.ts";

export const FULL_DISK = keyOf("stalled");

/** Intake has stopped, for every flow at once. */
export const fullDisk: Sensor = {
  sense({ hub: { context } }) {
    try {
      new Space(context).need();
      return [];
    } catch (cause) {
      const { code, error, remedy = "See the hub's log." } = problemOf(cause, "store.failed");
      const flows = context.release.flows.filter(
        ({ source }) => source.kind !== "alerts" && source.kind !== "onComplete",
      );
      return [
        {
          key: FULL_DISK,
          cause: "stalled",
          title: `Nothing is taken in, because ${error}`,
          remedy,
          over: "The store's disk has room again",
          flows: flows.map(({ name }) => name),
          code,
          count: 0,
          afterMs: 60_000,
        },
      ];
    }
  },
};
