import { Process } from "../lib/processes.js";
import { Project } from "../lib/project.js";
import { measure } from "../lib/report.js";

export async function startUp({ folder, runs }) {
  await measure("start: with nothing to do", runs, async () => {
    const { hub, seconds } = await new Project(folder, "relay").serve();
    const megabytes = hub.megabytes();
    await hub.stop();
    const project = new Project(folder, "orders");
    return {
      "serve, until /readyz": { seconds, megabytes },
      "run, which makes the store": await project.run({}),
      "run, again": await project.run({}),
      "node itself": await new Process(process.execPath, ["-e", ""]).finish(),
    };
  });
}
