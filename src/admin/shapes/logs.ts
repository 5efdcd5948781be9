import * as z from "zod";
import { LEVELS } from "../../message/log-level.ts";
import { time } from "./common.ts";

export const logLevel = z.enum(LEVELS);

export const flowLog = z.object({
  flow: z.string(),
  level: logLevel.nullable().describe("Null if it is the hub's own, as its --log-level says."),
  until: time.nullable().describe("When a level that an operator has set ends."),
});
export type FlowLog = z.infer<typeof flowLog>;
