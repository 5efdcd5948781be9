import { code } from "./code.ts";
import { filter } from "./filter.ts";
import { map } from "./map.ts";
import { headers, set } from "./set.ts";
import type { Step } from "./step.ts";
import { validate } from "./validate.ts";

export const steps: Record<string, Step<unknown>> = { validate, filter, map, set, headers, code };
