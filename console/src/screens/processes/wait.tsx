import type { Wait } from "../../../../src/admin/shapes/processes.ts";
import { hubNow } from "../../shared/hub-time.ts";
import { NextTry } from "../../shared/next-try.tsx";
import { Time } from "../../shared/time.tsx";

/** When a wait is next looked at. */
export function When({ wait: { kind, since, until, nextTry } }: { wait: Wait }) {
  return (
    <>
      Began <Time at={since} />
      {nextTry && (
        <>
          , <NextTry at={nextTry} />
        </>
      )}
      {until && (
        <>
          , {Date.parse(until) < hubNow() ? "was due" : kind === "sleep" ? "wakes" : "times out"} <Time at={until} />
        </>
      )}
    </>
  );
}
