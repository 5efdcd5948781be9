import { defineProcess } from "crossdock";
import { Saga, type Start } from "./saga.ts";

export default defineProcess<Start & { who: string; address: string }>(async (parcel, hub) => {
  const saga = new Saga(hub, parcel.who, parcel);
  await saga.run(async () => {
    await saga.call("erp", "pack");
    await hub.publish("receipts", { who: parcel.who }, { key: parcel.address });
    await hub.sleep("50ms");
    await saga.call("bank", "frank");
  });
  return parcel.who;
});
