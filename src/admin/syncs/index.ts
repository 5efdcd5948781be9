export { pageOfConflicts, showConflict } from "./conflicts.ts";
export { dossierOf } from "./dossier.ts";
export { listSyncs } from "./list.ts";
export { choiceOf, decideDeletes, resolveConflicts } from "./orders.ts";
export { PairColumns } from "./pair-columns.ts";
export { importPairs } from "./pairs.ts";
export { reconcile } from "./reconcile.ts";
export { findRecords, showRecord, xref } from "./records.ts";
