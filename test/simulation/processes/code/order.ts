import type { ProcessError, ProcessHub } from "crossdock";
import { Saga, type Start } from "./saga.ts";

export const PLOTS = ["wait", "race", "children", "caught"] as const;

export interface Order extends Start {
  plot: (typeof PLOTS)[number];
  patienceMs: number;
  charged: boolean;
  parcels: Start[];
}

/** `audited` adds a step, so that an instance of one edition cannot go on with the other. */
export function fulfil(order: Order, hub: ProcessHub, audited: boolean): Promise<void> {
  const saga = new Saga(hub, `order ${order.n}`, order);

  async function payment(): Promise<void> {
    const until = Date.now() + order.patienceMs;
    try {
      saga.took.push((await hub.waitFor("payments", { timeout: `${order.patienceMs}ms` })).n);
    } catch (error) {
      if ((error as ProcessError).code === "process.timeout") await saga.note("timeout", until);
      throw error;
    }
  }

  const plots = {
    wait: payment,
    async race() {
      const first = await Promise.race([hub.waitFor("payments"), hub.waitFor("cancels"), hub.sleep("300ms")]);
      if (first) saga.took.push(first.n);
      // While this is under way, the losers must take nothing.
      await saga.call("erp", "remind", false);
      if (first?.topic === "cancels") throw new Error("cancelled");
      if (!first) await payment();
    },
    async children() {
      const results = order.parcels.map(async (parcel, at) => {
        const who = `order ${order.n} parcel ${at}`;
        const child = hub.child("parcel", { ...parcel, who, address: `${hub.id} ${at}` }, { key: who });
        const [result, receipt] = await Promise.all([child, hub.waitFor("receipts", { key: `${hub.id} ${at}` })]);
        if (result !== who || receipt.who !== who) await saga.note("wrong result");
      });
      await Promise.all(results);
    },
    caught: () => saga.call("bank", "insure").catch(() => saga.note("uninsured")),
  };

  return saga.run(async () => {
    if (audited) await saga.call("bank", "audit", false);
    await saga.call("erp", "reserve");
    await Promise.all([saga.call("bank", "credit"), saga.call("erp", "stock"), saga.call("erp", "label")]);
    if (order.charged) await saga.call("till", "charge");
    await plots[order.plot]();
    await saga.note("ready");
    const until = Date.now() + 200;
    await hub.sleep(new Date(until));
    await saga.note("woke", until);
    await hub.start("job", { n: order.n });
    await saga.call("erp", "ship");
  });
}
