import { writeJson } from "../../formats/json/write.ts";
import { isFields } from "../../message/message.ts";
import { TAB } from "../envelope.ts";
import type { MemberOptions } from "../sync-plan.ts";
import type { Junction } from "./junction.ts";

/** What a hint's body is: the member's record; no more than its id; or the id of one that it has deleted. */
export const HINTS = { record: 114, id: 105, deleted: 100 } as const;

const open: Junction["open"] = ({ hub, flow, plan, log }) => hub.residents.get("sync")!.passage!(flow, plan, log);

/** What a member tells. The record is one of `HINTS`, and the body as exact JSON. */
export const sync: Junction = {
  orderless: true,
  writer({ plan }) {
    const { hints } = plan.options as MemberOptions;
    return ({ verb, resubmitted }, body, sink) => {
      // What a copy says is old, and the word of the record's delete may have passed since.
      const idOnly = hints || verb === "retrieve" || resubmitted;
      sink.byte(idOnly ? HINTS.id : verb === "delete" ? HINTS.deleted : HINTS.record);
      writeJson(isFields(body) ? body : {}, sink);
    };
  },
  open,
};

/** That a member is owed something. The record is the hub key, after a + if the member lacked the record. */
export const member: Junction = {
  orderless: true,
  writer:
    () =>
    ({ verb }, body, sink) => {
      sink.ascii(`${verb === "create" ? "+" : ""}${Number(isFields(body) && body.hub)}`);
      sink.byte(TAB);
    },
  open,
};
