import type { HubContext } from "../engine/context.ts";
import type { Passage } from "../engine/junctions/junction.ts";
import type { Residence, Resident } from "../engine/resident.ts";
import { Stage, type Shift } from "../engine/stage.ts";
import { memberOf } from "../engine/sync-flows.ts";
import { memberFlow, type MemberOptions } from "../engine/sync-plan.ts";
import { fitSyncs } from "./fit.ts";
import { AT_ONCE } from "./ledger/head.ts";
import type { OpenLink } from "./link.ts";
import type { Station } from "./station.ts";

const realLink: OpenLink = async (...given) => (await import("./open-link.ts")).openLink(...given);

let loading: Promise<typeof import("./work.ts")> | undefined;
const load = () => (loading ??= import("./work.ts"));

export function syncResidence(open = realLink): Residence {
  return {
    open: (hub) => residentOf(hub, open),
    fit: fitSyncs,
  };
}

function residentOf(hub: HubContext, open: OpenLink): Resident {
  const stations = new Map<string, Promise<Station>>();
  const stationOf = (options: MemberOptions) => {
    const name = memberFlow(options.sync, "to", options.member);
    if (!stations.has(name))
      stations.set(
        name,
        load().then(({ Station }) => new Station(hub, options, open)),
      );
    return stations.get(name)!;
  };
  return {
    passage(_, { kind, options }) {
      let send: Passage["send"] | undefined;
      return {
        batchSize: AT_ONCE,
        async send(entries, intend) {
          send ??= (await load())[kind === "sync" ? "fromMember" : "toMember"](
            await stationOf(options as MemberOptions),
            options as MemberOptions,
          );
          return send(entries, intend);
        },
      };
    },

    source(flow, context, own) {
      const options = memberOf(flow);
      if (!options || options.hints || flow.name === memberFlow(options.sync, "to", options.member)) return undefined;
      return Promise.all([stationOf(options), load()]).then(async ([station, { surveyor, captured }]) => {
        if (options.whole) return surveyor(station, context);
        const source = station.timing.watch(await own());
        return flow.name === station.flow("from") ? captured(station, context, source) : source;
      });
    },

    stages(flow) {
      const options = memberOf(flow);
      if (!options || flow.name !== memberFlow(options.sync, "from", options.member)) return [];
      const stage: Stage = new Stage(hub, { flow: flow.name }, () => {
        let upkeep: Shift | undefined;
        return {
          async step() {
            upkeep ??= new (await load()).Upkeep(await stationOf(options), () => stage.notice());
            return upkeep.step();
          },
          notice() {},
          end: async () => upkeep?.end(),
        };
      });
      return [stage];
    },

    async sense() {
      const all = hub.release.syncs.map(async (plan) => (await load()).findingsOf(hub.store, plan));
      return (await Promise.all(all)).flat();
    },
    translate: async (...asked) => (await load()).translate(hub, ...asked),
    async close() {
      await Promise.allSettled(Array.from(stations.values(), async (station) => (await station).close()));
    },
  };
}
