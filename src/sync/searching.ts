import type { Fields } from "../message/message.ts";
import { isSeen } from "./hearing.ts";
import type { Link } from "./link.ts";
import { Orders } from "./orders.ts";
import { Placer } from "./placing.ts";
import { holds, type HubRecord } from "./record.ts";
import type { Station } from "./station.ts";

/** Looks for what the creates of unknown outcome among these records have made, before any is tried again. */
export async function searchDoubts(station: Station, link: Link, keys: number[]): Promise<void> {
  const { member, keeper } = station;
  const open = async () => (await keeper.head()).members[member.name].doubts.filter((key) => keys.includes(key));
  next: for (let key; (key = (await open()).at(0)) !== undefined;) {
    const body = await bodyOf(station, key);
    for await (const page of link.search?.(body) ?? link.scan()) {
      await adopt(station, link, page);
      if (!(await open()).includes(key)) continue next;
    }
    // That was all that the member has, so the others are not there either.
    return;
  }
}

function bodyOf(station: Station, key: number): Promise<Fields> {
  return station.transact(async (transaction) => {
    const records = (await transaction.load([key])) as HubRecord[];
    const orders = await Orders.for(station, transaction, records);
    try {
      const body = orders.creation(key, records[0].holdings[station.member.name]!.doubt!.given);
      return Array.isArray(body) ? {} : body;
    } catch {
      // Another release made it. The search is then only slower.
      return {};
    }
  });
}

async function adopt(station: Station, link: Link, page: Fields[]): Promise<void> {
  const { member, keeper, hub } = station;
  const named = page.flatMap((record) => {
    try {
      return { record, id: link.idOf(record) };
    } catch {
      return [];
    }
  });
  const keys = await keeper.ledger.keysOf(
    member.name,
    named.map(({ id }) => id),
  );
  const records = await keeper.ledger.records(keys);
  const unknown = named.flatMap((one, at) =>
    holds(records[at]?.holdings[member.name]) ? [] : { ...one, known: records[at] !== undefined },
  );
  if (unknown.length === 0) return;
  const readings = await station.refs.inward(
    unknown.map(({ record }) => record),
    hub.clock.now(),
  );
  await station.transact(async (transaction) => {
    const values = readings.filter(isSeen).map((reading) => reading.values);
    const placer = await Placer.expecting(transaction, member, values);
    readings.forEach((reading, at) => {
      const { id, known } = unknown[at];
      if (!isSeen(reading) || placer.adopt(id, reading)) return;
      if (!known && placer.suspects(reading.values).length > 0) placer.place(id, reading);
    });
  });
}
