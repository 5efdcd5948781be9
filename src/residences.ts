import type { Residence } from "./engine/resident.ts";
import { processes } from "./process/resident.ts";

/** All that is built on top of the engine. */
export const residences: Record<string, Residence> = { processes };
