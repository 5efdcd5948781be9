import { Anchor } from "@mantine/core";
import { Link } from "wouter";
import { MASK } from "../../../../src/message/discreet.ts";
import { withQuery } from "../../shared/api.ts";
import { recordHref, syncHref } from "../../shared/links.ts";
import { usePulse } from "../../shared/pulse.ts";
import { memberOf } from "../../shared/syncs.ts";

/** Leads from a sync's message to its record. The key of one to a member is the hub key, and of any other the member's id. */
export function RecordOfMessage({ flow, messageKey: key }: { flow: string; messageKey: string | null }) {
  const { data } = usePulse();
  const at = data && memberOf(data, flow);
  if (!at || key === null || key === MASK) return null;
  const [{ sync }, { member, flows }] = [at.sync, at.member];
  const href = flow === flows.at(-1) ? recordHref(sync, key) : withQuery(syncHref(sync), { q: key, member });
  return (
    <>
      {" "}
      · about{" "}
      <Anchor component={Link} href={href} inherit underline="always">
        a record of {sync}
      </Anchor>
    </>
  );
}
