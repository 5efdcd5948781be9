import { serveAdmin } from "../admin/server.ts";
import { logger, print, type Common } from "./output.ts";
import { withHub } from "./with-hub.ts";

export interface ServeOptions extends Common {
  port: number;
  host: string;
  adminPort: number;
  adminHost: string;
}

export async function serve({ project, json, port, host, adminPort, adminHost }: ServeOptions): Promise<void> {
  const log = logger(json, true);
  let closeAdmin = () => {};
  await withHub(project, { log }, async (hub, interrupted) => {
    const admin = await serveAdmin(hub, { host: adminHost, port: adminPort });
    closeAdmin = admin.close;
    const routes = await hub.serve({ host, port });
    admin.ready = true;
    const flows = [...hub.flows.keys()];
    const lines = [
      `crossdock is serving ${flows.join(", ") || "no flows"}`,
      ...routes,
      `GET ${admin.url}/readyz and /metrics`,
    ];
    print(json ? JSON.stringify({ ready: true, flows, routes, admin: admin.url }) : lines.join("\n  "));
    await interrupted;
    admin.ready = false;
    log({ level: "info", message: "stopping: no more is taken, and what is under way is finished" });
  }).finally(() => closeAdmin());
}
