import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePorts, Process } from "../lib/processes.js";

/** A throwaway broker on loopback. It shares no port, file or epmd with one that the machine may be running. */
export async function startBroker(folder, path) {
  const home = join(folder, "broker");
  const [amqp, mapper, distribution] = await freePorts(3);
  mkdirSync(home);
  writeFileSync(join(home, "rabbitmq.conf"), `listeners.tcp.1 = 127.0.0.1:${amqp}\n`);
  writeFileSync(join(home, "enabled_plugins"), "[].\n");
  const env = {
    ...path,
    HOME: home,
    ERL_EPMD_ADDRESS: "127.0.0.1",
    ERL_EPMD_PORT: String(mapper),
    // Also for the short-lived nodes that the broker's scripts start.
    ERL_AFLAGS: "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
    RABBITMQ_NODENAME: "bench@localhost",
    RABBITMQ_DIST_PORT: String(distribution),
    RABBITMQ_CONF_ENV_FILE: join(home, "rabbitmq-env.conf"),
    RABBITMQ_CONFIG_FILE: join(home, "rabbitmq.conf"),
    RABBITMQ_ADVANCED_CONFIG_FILE: join(home, "advanced.config"),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(home, "enabled_plugins"),
    RABBITMQ_MNESIA_BASE: join(home, "data"),
    RABBITMQ_LOG_BASE: join(home, "log"),
  };
  const options = { cwd: home, env, watch: false };
  new Process("epmd", ["-address", "127.0.0.1", "-port", String(mapper)], options);
  const server = new Process("rabbitmq-server", [], options);
  await server.until(() => server.stdout.includes("completed with"), { everyMs: 100, seconds: 180 });
  return { server, url: `amqp://127.0.0.1:${amqp}` };
}
