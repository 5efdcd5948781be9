import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { ndjson, Project, stop, until } from "../../support/cli.ts";

const YAML = `
processes:
  p: p.ts
flows:
  orders: { from: { file: in/*.ndjson, key: body.id, settle: 0s }, to: { process: p } }
  payments: { from: { file: paid/*.ndjson, key: body.id }, to: { topic: payments } }
`;

test.for(["run", "serve"])("a signal in a folder beats a timeout that passed before %s began", async (command) => {
  const project = new Project(YAML, {
    "p.ts": `export default (_, hub) => hub.waitFor("payments", { timeout: "100ms" });`,
    "in/orders.ndjson": ndjson([{ id: "A" }, { id: "B" }]),
  });
  // No timer fires while the only flow that publishes is paused, so the deadline passes with the instances waiting.
  await project.cli("flows", "pause", "payments");
  await project.run("--wait", "1s");
  const states = async () => (await project.json("processes", "list")).map(({ state }: { state: string }) => state);
  expect(await states()).toEqual(["waiting", "waiting"]);
  await project.cli("flows", "resume", "payments");
  project.write("paid/.keep", "");
  writeFileSync(project.path("paid/a.ndjson"), ndjson([{ id: "A" }]));
  if (command === "run") await project.run();
  else {
    const serving = await project.serve();
    await until(async () => !/waiting|running/.test(String(await states())));
    await stop(serving);
  }
  expect(await states()).toEqual(["completed", "undone"]);
});
