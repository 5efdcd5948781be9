import type { System } from "../../adapters/adapter.ts";
import type { MemberOptions, MemberPlan } from "../../engine/sync-plan.ts";
import type { Declaration } from "../../message/declaration.ts";
import type { Entry } from "../entry.ts";
import type { CompiledSource, FlowContext } from "../sources.ts";

/** What the options that all members share say of one. */
export interface Member extends Pick<MemberPlan, "name" | "id" | "direction"> {
  sync: string;
  system: System;
  systemName: string;
  /** It matters when its changes were made. */
  timed: boolean;
  /** Its own fields that the project has not named, and that it may lack. */
  optional: string[][];
}

/** One of the flows by which a member tells of its records. */
export interface Telling extends Pick<MemberOptions, "whole" | "hints" | "child"> {
  /** Its name, from `memberFlow`. */
  flow: string;
  source: CompiledSource;
}

export interface CompiledLink {
  link: MemberPlan["link"];
  sources: Telling[];
  /** JavaScript for further fields of its `MemberProgram`. */
  program?: string[];
}

/** The members on one kind of system. Its options are a `z.strictObject` of the keys that other members lack. */
export interface MemberKind<Options> extends Declaration<Options> {
  /** The kind of endpoint that such a system takes. */
  over: string;
  /** The option that only this kind has, and must have. */
  key: string;
  /** The default of `id`. */
  id?: string;
  /** Undefined if it has faults. */
  compile(entry: Entry, options: Options, member: Member, flow: FlowContext): CompiledLink | undefined;
}
