import { HUB } from "../engine/junctions/xref.ts";
import type { Release } from "../engine/release.ts";
import type { Store } from "../store/store.ts";
import { Ledger } from "./ledger/ledger.ts";
import { holds } from "./record.ts";

/** `Resident.translate`. The parts of a composite id are joined by `|`, as those of a message's key are. */
export async function translate(
  { store, release }: { store: Store; release: Release },
  sync: string,
  from: string,
  ids: string[],
  to: string,
): Promise<(string | undefined)[]> {
  const ledger = new Ledger(store, sync);
  const member = release.syncs.find(({ name }) => name === sync)!.members.find(({ name }) => name === from);
  const keys = member
    ? await ledger.keysOf(
        from,
        ids.map((id) => (member.id.length > 1 ? id.split("|") : [id])),
      )
    : ids.map((id) => (/^[1-9]\d{0,14}$/.test(id) ? Number(id) : undefined));
  return (await ledger.records(keys)).map((record) => {
    const holding = record?.holdings[to];
    return to === HUB ? record?.key.toString() : holds(holding) ? holding.id.join("|") : undefined;
  });
}
