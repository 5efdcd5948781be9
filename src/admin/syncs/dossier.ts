import { loadProgram } from "../../engine/program.ts";
import { Ledger } from "../../sync/ledger/ledger.ts";
import { Sync } from "../../sync/sync.ts";
import type { Office } from "../office.ts";
import { Veil } from "./veil.ts";

/** One sync, as one login has it before them. */
export interface Dossier {
  sync: Sync;
  ledger: Ledger;
  veil: Veil;
}

/** Throws if there is no such sync. */
export async function dossierOf(office: Office, name: string): Promise<Dossier> {
  const release = await office.release();
  const sync = new Sync(release, office.host?.hub.context.processor.program ?? loadProgram(release), name);
  return { sync, ledger: new Ledger(office.store.aside, name), veil: new Veil(release, sync, office.login.rights) };
}
