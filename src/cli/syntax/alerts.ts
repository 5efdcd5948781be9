import type { Command } from "commander";
import { act } from "./act.ts";

export function addAlerts(program: Command): void {
  const alerts = program.command("alerts").description("see what is wrong and who has been told, or send a test");
  const load = () => import("../alerts.ts");
  act(
    alerts.command("list").description("list what is wrong now, and the last alerts"),
    async () => (await load()).list,
  );
  act(
    alerts.command("test").description("send a test to the destinations of every rule"),
    async () => (await load()).test,
  );
}
