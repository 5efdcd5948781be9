import { defineProcess } from "crossdock";

export default defineProcess(async (order, hub) => {
  const { reservation, due } = await hub.call("reserve", order);
  const payment = await hub.waitFor("payments", { timeout: "3d" });
  const { invoice, open } = await hub.call("invoice", { reservation, due, paid: payment.cents });
  await hub.publish("shipped", await hub.call("ship", { id: order.id, sku: order.sku, invoice, open }));
});
