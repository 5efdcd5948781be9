// All that a hub needs once a sync is at work, which `residence.ts` loads in one go.
export { findingsOf } from "./alerts.ts";
export { fromMember, toMember } from "./passages.ts";
export { Station } from "./station.ts";
export { captured, surveyor } from "./survey.ts";
export { translate } from "./translate.ts";
export { Upkeep } from "./upkeep.ts";
