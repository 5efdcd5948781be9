import { dossierOf, decideDeletes, findRecords, listSyncs, showRecord } from "../admin/syncs/index.ts";
import { stringifyJson } from "../formats/json/write.ts";
import { HubError, quote } from "../message/errors.ts";
import { withOffice, type Revealing } from "./office.ts";
import { inWords, number, plural, print, table, type Common } from "./output.ts";
import { idsInWords, sideBySide, undecided } from "./sync-words.ts";
import { withSight } from "./with-sight.ts";

export function list(options: Common): Promise<void> {
  return withOffice(options, async (office) => {
    const syncs = await listSyncs(office);
    if (options.json) return print(JSON.stringify(syncs));
    if (syncs.length === 0) return print("The project has no syncs.");
    const members = syncs.flatMap(({ sync, members }) => members.map((member) => ({ sync, ...member })));
    const cells = members.map(({ sync, member, direction, state, ready, trouble, ...counts }) => [
      sync,
      member,
      direction,
      state === "paused" ? state : trouble.length > 0 ? "down" : ready ? state : "not read yet",
      ...[counts.records, counts.owed, counts.waiting, counts.suspended].map(number),
    ]);
    print(table([["SYNC", "MEMBER", "DIRECTION", "STATE", "RECORDS", "OWED", "WAITING", "SUSPENDED"], ...cells]));
    for (const { sync, member, trouble } of members)
      for (const problem of trouble) print(`\nsync ${sync}, member ${member}: ${inWords(problem)}`);
    const { words } = await undecided(office.store, (await office.release()).syncs);
    if (words) print(`\n${words}`);
  });
}

export function show(sync: string, text: string, options: Common & Revealing & { member?: string }): Promise<void> {
  return withSight(options, async (office) => {
    const dossier = await dossierOf(office, sync);
    const { records } = await findRecords(dossier, { text, member: options.member, limit: 0 });
    if (records.length === 0) {
      const remedy = dossier.veil.hidesMatch ? "To look by a sensitive value too, add --reveal." : undefined;
      throw new HubError("xref.unknown", `the sync ${sync} knows no record ${quote(text)}`, { remedy });
    }
    if (records.length > 1) {
      const all = records.map(({ hub, ids }) => `#${hub} (${idsInWords(ids)})`).join("; ");
      throw new HubError("order.unspecific", `${quote(text)} may be any of ${all}`, {
        remedy: `Add --member, or give a hub key, as '#${records[0].hub}'.`,
      });
    }
    const record = await showRecord(dossier, records[0].hub);
    if (options.json) return print(stringifyJson(record));
    print(`${sideBySide(record.comparison)}\n`);
    if (record.deleted) print("The record is deleted.");
    for (const { member, standing } of record.members) print(`${member} ${standing}.`);
    for (const { id, field } of record.conflicts) print(`Conflict ${id} is open${field ? `, on ${field}` : ""}.`);
  });
}

export function decide(
  verdict: "confirm" | "refuse",
  sync: string,
  member: string | undefined,
  options: Common & { dryRun?: boolean },
): Promise<void> {
  return withOffice(options, async (office) => {
    const { dryRun = false } = options;
    const decided = await decideDeletes(office, { sync, member, verdict, dryRun });
    if (options.json) return print(JSON.stringify({ verdict, ...decided }));
    const { deleted, leaving, member: name } = decided;
    const [will, confirmed] = [dryRun ? "would" : "will", verdict === "confirm"];
    if (deleted > 0)
      print(
        `${plural(deleted, "record")} that ${name} has deleted ${will} be ${confirmed ? "deleted at the other members too" : "kept"}.`,
      );
    if (leaving > 0)
      print(
        `${plural(leaving, "record")} outside the where of ${name} ${will} be ${confirmed ? "deleted" : "kept"} there.`,
      );
    if (office.stopped) print(`No hub is running. To go on: crossdock run ${sync}`);
  });
}
