import { HubError, messageOf } from "../../message/errors.ts";
import { describeSize } from "../../message/limits.ts";
import { realDisk } from "../../world/disk.ts";

// A hub on the same disk stops its intake below half of this.
const SPARE_BYTES = 256 * 2 ** 20;

export function needRoom(folder: string, bytes: number): void {
  const { free, total } = realDisk.space(folder);
  if (free >= bytes + Math.min(SPARE_BYTES, total / 5)) return;
  const [needed, there] = [bytes, free].map((size) => describeSize(Math.ceil(size / 2 ** 20) * 2 ** 20));
  throw new HubError("backup.no_room", `${needed} and some to spare are needed in ${folder}, and ${there} are free`, {
    remedy: "Free some space, or choose another disk. Nothing was changed.",
  });
}

/** For what the file system throws. */
export function failing(code: string, what: string, remedy: string): (cause: unknown) => never {
  return (cause) => {
    throw cause instanceof HubError ? cause : new HubError(code, `${what}: ${messageOf(cause)}`, { remedy, cause });
  };
}
