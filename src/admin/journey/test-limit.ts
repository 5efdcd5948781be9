import { HubError } from "../../message/errors.ts";

export function tooMany(things: string): HubError {
  return new HubError("limit.test", `more than ${things} belong to this one, which is too many for a test`, {
    remedy: "Download its body, and write a test with a part of that.",
  });
}
