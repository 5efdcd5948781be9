import { defineProcess } from "crossdock";
import { Saga, type Start } from "./saga.ts";

/** It takes up to four entries of its key. Any more start the next instance. */
export default defineProcess<Start>((first, hub) => {
  const saga = new Saga(hub, `tally ${first.n}`, first);
  return saga.run(async () => {
    for (let entry: Start | undefined = first; entry;) {
      saga.took.push(entry.n);
      await saga.call("erp", `entry ${entry.n}`, false);
      entry = saga.took.length < 4 ? await hub.next({ timeout: "300ms" }).catch(() => undefined) : undefined;
    }
  });
});
