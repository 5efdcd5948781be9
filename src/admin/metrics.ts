import type { Registry } from "prom-client";
import { flowOf } from "../store/names.ts";
import type { Host } from "./host.ts";

export async function metricsOf(host: Host): Promise<Registry> {
  const { Counter, Gauge, Registry } = await import("prom-client");
  const registry = new Registry();
  const registers = [registry];
  const { store } = host.hub.context;
  new Counter({
    name: "crossdock_messages_total",
    help: "Messages received, delivered (once for each destination), filtered and suspended since the hub started.",
    labelNames: ["flow", "event"],
    registers,
    collect() {
      this.reset();
      for (const [flow, { counts }] of host.hub.flows) {
        for (const [event, count] of Object.entries(counts)) this.inc({ flow, event }, count as number);
      }
    },
  });
  new Gauge({
    name: "crossdock_messages_unfinished",
    help: "Messages waiting or suspended at each destination, or in the flow itself where to is empty.",
    labelNames: ["flow", "to", "state"],
    registers,
    async collect() {
      const [load, logs] = await Promise.all([store.load(), store.logs()]);
      this.reset();
      // A series that appeared only with its first message could not be alerted on.
      for (const [flow, { outlets }] of host.hub.flows) {
        for (const to of ["", ...outlets.map(({ plan }) => plan.name)])
          for (const state of ["waiting", "suspended"]) this.set({ flow, to, state }, 0);
      }
      for (const { log, head, cursor } of logs)
        this.inc({ flow: flowOf(log), to: "", state: "waiting" }, head - cursor);
      for (const { flow, stage, state, count } of load)
        this.inc({ flow: flowOf(flow), to: stage, state: state === "suspended" ? state : "waiting" }, count);
    },
  });
  new Gauge({
    name: "crossdock_destination_up",
    help: "0 while a destination is down.",
    labelNames: ["flow", "to"],
    registers,
    collect() {
      for (const [flow, { outlets }] of host.hub.flows) {
        for (const { plan, circuit } of outlets) this.set({ flow, to: plan.name }, circuit.health.trouble ? 0 : 1);
      }
    },
  });
  new Gauge({
    name: "crossdock_source_up",
    help: "0 while a source that the hub reads fails.",
    labelNames: ["flow"],
    registers,
    collect() {
      for (const [flow, { inlet }] of host.hub.flows) if (inlet.poller) this.set({ flow }, inlet.trouble ? 0 : 1);
    },
  });
  new Gauge({
    name: "crossdock_flow_paused",
    help: "1 while a flow is paused.",
    labelNames: ["flow"],
    registers,
    collect() {
      for (const flow of host.hub.flows.keys()) this.set({ flow }, host.hub.context.paused.has(flow) ? 1 : 0);
    },
  });
  return registry;
}
