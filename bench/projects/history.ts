import { defineProcess } from "crossdock";

export default defineProcess(async ({ qty }, hub) => {
  let sum = 0;
  for (let step = 1; step <= Number(qty); step++) ({ sum } = await hub.call("add", { sum, step }));
  await hub.waitFor("payments");
  await hub.publish("shipped", { sum });
});
