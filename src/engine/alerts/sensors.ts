import { down } from "./down.ts";
import { fullDisk } from "./full-disk.ts";
import { Late } from "./late.ts";
import type { Sensor } from "./sensor.ts";
import { Stalled } from "./stalled.ts";
import { suspended } from "./suspended.ts";

/** One whose findings may explain another's comes before it. */
export function newSensors(): Sensor[] {
  return [fullDisk, suspended, down, new Stalled(), new Late()];
}
