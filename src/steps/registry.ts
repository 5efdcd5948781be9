import { aggregate } from "./aggregate.ts";
import { choose } from "./choose.ts";
import { code } from "./code.ts";
import { dedupe } from "./dedupe.ts";
import { filter } from "./filter.ts";
import { gather, invoke } from "./invoke.ts";
import { map } from "./map.ts";
import { parse, render } from "./recode.ts";
import { headers, set } from "./set.ts";
import { split } from "./split.ts";
import type { Step } from "./step.ts";
import { validate } from "./validate.ts";
import { xref } from "./xref.ts";

export const steps: Record<string, Step<unknown>> = {
  validate,
  filter,
  map,
  set,
  headers,
  split,
  aggregate,
  dedupe,
  choose,
  invoke,
  gather,
  xref,
  parse,
  render,
  code,
};
