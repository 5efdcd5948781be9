import { ScopedState } from "../engine/context.ts";
import type { Release } from "../engine/release.ts";
import type { MemberPlan } from "../engine/sync-plan.ts";
import { HubError } from "../message/errors.ts";
import type { Change, Store } from "../store/store.ts";

/** What a member's ids are ids of. This is a stored format. */
interface Place {
  id: string[];
  /** A table's name, or nothing for an API, whose paths change with its versions. */
  table?: string;
  /** By these, and the table, it is known under another name. */
  system?: string;
  list?: string;
}

type Places = Record<string, Place & { retired?: true }>;

function placeOf({ id, link }: MemberPlan): Place {
  const ids = id.map((name) => name.toLowerCase());
  if (link.kind === "http")
    return { id: ids, system: link.calls.list?.systemName, list: link.calls.list?.options.http };
  const { table } = link.endpoint.options as { table: string };
  return { id: ids, table: table.toLowerCase(), system: link.endpoint.systemName };
}

const meaningOf = ({ id, table }: Place) => JSON.stringify([id, table]);
const addressOf = ({ system, table, list }: Place) => JSON.stringify([system, table, list]);

/** Refuses a release under which the ledger's ids would be lost or misread. The ledger adapts to all else: see `align`. */
export async function fitSyncs({ syncs }: Release, store: Store): Promise<Change[]> {
  const state = new ScopedState(store, "syncs");
  const stored = new Map(await state.list<Places>(""));
  const wanted = new Map(
    syncs.map(({ name, members }) => [name, new Map(members.map((one) => [one.name, placeOf(one)]))]),
  );
  const changes: Change[] = [];
  for (const sync of new Set([...stored.keys(), ...wanted.keys()])) {
    const before = stored.get(sync) ?? {};
    const after: Places = Object.fromEntries(wanted.get(sync) ?? []);
    for (const [member, was] of Object.entries(before)) {
      const now = wanted.get(sync)?.get(member);
      if (!now) after[member] = { ...was, retired: true };
      const refusal = now
        ? meaningOf(now) !== meaningOf(was) && misread(sync, member)
        : !was.retired && renamed(sync, member, was, stored, wanted);
      if (refusal && (await hasRecords(store, sync, member))) throw refusal;
    }
    if (JSON.stringify(after) !== JSON.stringify(before)) changes.push(state.change([sync, after]));
  }
  return changes;
}

async function hasRecords(store: Store, sync: string, member: string): Promise<boolean> {
  const { Ledger } = await import("./ledger/ledger.ts");
  return (await new Ledger(store, sync).head()).members[member]?.records > 0;
}

function misread(sync: string, member: string): HubError {
  const message = `member ${member} of sync ${sync} has another table or id, so the ids that the hub has for it would name other records`;
  return new HubError("release.misdirects", message, {
    remedy: "Put it back. To begin afresh, remove the member in one deploy, and add it under another name in the next.",
  });
}

function renamed(
  sync: string,
  member: string,
  was: Place,
  stored: Map<string, Places>,
  wanted: Map<string, Map<string, Place>>,
) {
  for (const [heirSync, members] of wanted) {
    for (const [heir, place] of members) {
      if (addressOf(place) !== addressOf(was) || Object.hasOwn(stored.get(heirSync) ?? {}, heir)) continue;
      const message = `member ${heir} of sync ${heirSync} has the records that member ${member} of sync ${sync} had, but would begin without their cross-references`;
      return new HubError("release.renames", message, {
        remedy:
          "Use the old names. To begin afresh, remove it in one deploy and add it in the next; match or xref import then joins its records.",
      });
    }
  }
  return undefined;
}
