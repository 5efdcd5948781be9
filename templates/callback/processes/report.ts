import { defineProcess } from "crossdock";

export default defineProcess<ReportRequest>(async ({ reference, region }, hub) => {
  // The loader hands the instance's id back in its callback.
  await hub.call("startLoad", { job: hub.id });
  const load = await hub.waitFor("loads", { key: hub.id, timeout: "1h" });
  if (load.failed > 0) throw new Error(`${load.failed} rows could not be loaded`);

  const sales = await hub.call("readSales", { region });
  const report = { reference, region, ...sales };
  await hub.call("writeReport", report);
  return report;
});
