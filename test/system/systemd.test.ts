import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { CLI, flow, Project } from "../support/cli.ts";
import { succeeds, testIf } from "./tools.ts";

const ODD = `it's "100%h" $HOME \\ é`;

testIf(succeeds("systemd-analyze", "--version"), "systemd-analyze")(
  "systemd takes the unit, and reads its paths and options as they were meant",
  async () => {
    const project = new Project(undefined, { [`${ODD}/crossdock.yaml`]: flow("{ file: in/* }", "{ file: out.csv }") });
    const options = ["--port", "443", "--tls-cert", "a b%n.pem"];
    const { stdout } = await project.cli("systemd", "--project", ODD, "--user", "nobody2", "--", ...options);
    project.write("hub.service", stdout);
    const verify = (env = {}) =>
      spawnSync("systemd-analyze", ["verify", project.path("hub.service")], {
        encoding: "utf8",
        env: { ...process.env, ...env },
      });
    expect(verify()).toMatchObject({ status: 0, stdout: "", stderr: "" });
    // At this level it prints the unit as it has understood it.
    const understood = verify({ SYSTEMD_LOG_LEVEL: "debug" }).stdout;
    for (const line of [`WorkingDirectory: ${project.path(ODD)}`, `ReadWritePaths: ${project.path(ODD)}`])
      expect(understood).toContain(`${line}\n`);
    expect(understood).toContain(`${CLI} serve --json --port 443 --tls-cert "a b%n.pem"\n`);
    expect(understood).toContain("AmbientCapabilities: cap_net_bind_service\n");
  },
);

test("what a unit cannot hold, or serve would not take, is refused", async () => {
  const project = new Project(flow("{ file: in/* }", "{ file: out.csv }"));
  const codeOf = async (...args: string[]) => JSON.parse((await project.cli("systemd", "--json", ...args)).stdout).code;
  expect(await codeOf("--", "--prot", "80")).toBe("command.usage");
  expect(await codeOf("--", "--port", "eighty")).toBe("command.usage");
  expect(await codeOf("--", "--host", "a\nUser=root")).toBe("systemd.bad_text");
  expect(await codeOf("--user", "a b")).toBe("systemd.bad_text");
});
