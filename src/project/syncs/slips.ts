import type { Entry } from "../entry.ts";

/** Keys that people carry over from flows, or put one level off, and what they are after. */
const IN_MEMBER: Record<string, string> = {
  key: "Name the columns that identify a record with id.",
  map: "A member has two maps: in, from its record to the canonical object, and out, back.",
  object: "The canonical object is named beside members. A member's own object is the from of its map in.",
  query: "A member is a table. To read a query, make it a view, and give the member direction: in.",
  http: "Give the API's endpoints as list, get, create, update and delete.",
  match: "Put it beside members: it is the same for all of them.",
  conflicts: "Put it beside members: it is the same for all of them.",
};
const IN_SYNC = Object.fromEntries(
  ["owns", "where", "direction", "fields", "changes", "schedule"].map((key) => [
    key,
    "Put it in the member that it is about.",
  ]),
);

/** Reports with a remedy, and keeps the schema from saying so again without one. */
function refuse(entry: Entry, at: Entry, code: string, message: string, remedy: string): void {
  at.fault(code, message, remedy);
  entry.spoiled = true;
}

function refuseKeys(entry: Entry, remedies: Record<string, string>): void {
  for (const one of entry.members())
    if (Object.hasOwn(remedies, one.name))
      refuse(one, one.label, "project.unknown_key", `unknown key "${one.name}"`, remedies[one.name]);
}

export function explainSync(entry: Entry): void {
  refuseKeys(entry, IN_SYNC);
  const [members, conflicts] = [entry.get("members"), entry.get("conflicts")];
  if (Array.isArray(members?.value)) {
    const remedy = "Give each a name in place of the -, as  crm: { system: crm, … }";
    refuse(members, members, "project.invalid", "members are named, and not a list", remedy);
  } else if (conflicts && members?.get(String(conflicts.value))) {
    const remedy = `To let that member win, write { prefer: ${String(conflicts.value)} }.`;
    refuse(conflicts, conflicts, "project.invalid", "conflicts must be hold, latest or a preference", remedy);
  }
}

/** `foreign`: the key that tells another kind of member than its system takes, if it has one. */
export function explainMember(entry: Entry, foreign: string | undefined, over: string): void {
  refuseKeys(entry, IN_MEMBER);
  if (foreign === undefined) return;
  const what = over === "table" ? "a database" : "an HTTP API";
  const message = `the system ${String(entry.at("system").value)} is ${what}, so its member has no ${foreign}`;
  refuse(
    entry.at(foreign),
    entry.at(foreign).label,
    "project.invalid",
    message,
    "Name another system, or correct its URL.",
  );
}
