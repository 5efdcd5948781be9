import { HubError } from "../message/errors.ts";

/** An input is well formed, but one of its records breaks a rule of the project's. */
export class RuleError extends HubError {}
