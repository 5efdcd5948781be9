import { execFile, execFileSync } from "node:child_process";
import { Agent, request } from "node:https";
import { expect, test } from "vitest";
import { Project, stop } from "../support/cli.ts";
import { certify } from "./certify.ts";

const TLS = ["--tls-cert", "hub.pem", "--tls-key", "hub.key"];

/** A project with a route `/NAME` for each auth, and a certificate for the hub from `root`. */
function projectOf(auths: Record<string, string>): Project {
  const flows = Object.entries(auths).map(
    ([name, auth]) => `  ${name}: { from: { http: POST /${name}, auth: ${auth} }, to: { file: ${name}.ndjson } }`,
  );
  const project = new Project(`flows:\n${flows.join("\n")}`);
  certify(project, "root");
  certify(project, "hub", { issuer: "root" });
  return project;
}

/** The status that curl gets; 0 if it gets none. */
function curl(project: Project, url: string, ...more: string[]): Promise<number> {
  const args = ["-s", "--noproxy", "*", "--cacert", "root.pem", "-w", "\n%{http_code}", ...more, url];
  return new Promise((resolve) =>
    execFile("curl", args, { cwd: project.root }, (_, stdout) => resolve(Number(stdout.split("\n").at(-1)))),
  );
}

const send = (project: Project, url: string, as?: string, ...more: string[]) =>
  curl(
    project,
    url,
    "-H",
    "content-type: application/json",
    "-d",
    "{}",
    ...(as ? ["--cert", `${as}.pem`, "--key", `${as}.key`] : []),
    ...more,
  );

test("both ports serve HTTPS, with the chain that --tls-ca completes, and no plain HTTP", async () => {
  const project = projectOf({ open: "none" });
  certify(project, "middle", { issuer: "root", authority: true });
  certify(project, "hub", { issuer: "middle" });
  project.write("both.pem", `\ufeff${project.read("hub.key")}${project.read("hub.pem")}`.replaceAll("\n", "\r\n"));
  const hub = await project.serve("--tls-cert", "both.pem", "--tls-key", "both.pem", "--tls-ca", "middle.pem");
  expect([hub.url, hub.admin]).toEqual([expect.stringMatching(/^https:/), expect.stringMatching(/^https:/)]);
  expect(await send(project, `${hub.url}/open`)).toBe(202);
  expect(await curl(project, `${hub.admin}/readyz`)).toBe(200);
  expect(await send(project, `${hub.url.replace("https", "http")}/open`)).toBe(0);
  expect((await stop(hub)).code).toBe(0);
  expect(project.records("open.ndjson")).toHaveLength(1);
});

test("mtls admits each route's own callers, and other routes need no certificate", async () => {
  const project = projectOf({
    open: "none",
    a: "{ mtls: { ca: a.pem } }",
    b: "{ mtls: { ca: b.pem } }",
    named: '{ mtls: { ca: a.pem, subjects: [shop, "O=Müller, Inc., cn=till"] } }',
    branch: "{ mtls: { ca: branch.pem } }",
  });
  for (const name of ["a", "b"]) certify(project, name);
  certify(project, "namesake", { subject: "/CN=a" });
  certify(project, "branch", { issuer: "a", authority: true });
  certify(project, "shop", { issuer: "a" });
  certify(project, "till", { issuer: "a", subject: "/CN=till/O=Müller, Inc." });
  certify(project, "otherTill", { issuer: "a", subject: "/CN=till/O=shop" });
  certify(project, "server", { issuer: "a", usage: "serverAuth" });
  certify(project, "otherShop", { issuer: "b", subject: "/CN=shop" });
  certify(project, "stranger", { issuer: "namesake", subject: "/CN=shop" });
  certify(project, "clerk", { issuer: "branch" });
  project.write("clerk.pem", project.read("clerk.pem") + project.read("branch.pem"));
  const hub = await project.serve(...TLS);
  const admitted = {
    "": ["open"],
    shop: ["open", "a", "named"],
    till: ["open", "a", "named"],
    otherTill: ["open", "a"],
    server: ["open"],
    otherShop: ["open", "b"],
    stranger: ["open"],
    clerk: ["open", "a", "branch"],
  };
  const routes = ["open", "a", "b", "named", "branch"];
  for (const [caller, allowed] of Object.entries(admitted)) {
    const statuses = await Promise.all(routes.map((route) => send(project, `${hub.url}/${route}`, caller)));
    expect(statuses, caller).toEqual(routes.map((route) => (allowed.includes(route) ? 202 : 401)));
  }
  expect(await send(project, `${hub.url}/a`, "shop", "--tls-max", "1.2")).toBe(202);
  await stop(hub);
  expect(project.records("named.ndjson")).toHaveLength(2);
});

test("a caller that connects again with its session is judged as it was the first time", async () => {
  const project = projectOf({ a: "{ mtls: { ca: root.pem } }" });
  certify(project, "branch", { issuer: "root", authority: true });
  certify(project, "clerk", { issuer: "branch" });
  const hub = await project.serve(...TLS);
  const clerk = { cert: project.read("clerk.pem") + project.read("branch.pem"), key: project.read("clerk.key") };
  for (const [identity, status] of [
    [clerk, 202],
    [{}, 401],
  ] as const) {
    const agent = new Agent({ ca: project.read("root.pem"), ...identity });
    const options = { agent, method: "POST", headers: { "content-type": "application/json" } };
    for (let time = 0; time < 3; time++) {
      const got = new Promise((resolve) =>
        request(`${hub.url}/a`, options, (answer) => resolve(answer.resume().statusCode)).end("{}"),
      );
      expect(await got).toBe(status);
    }
  }
});

test("a caller that keeps its connection is asked for its certificate once a deploy wants one", async () => {
  const project = projectOf({ a: "none" });
  certify(project, "shop", { issuer: "root" });
  const hub = await project.serve(...TLS);
  const [ca, cert, key] = ["root.pem", "shop.pem", "shop.key"].map((name) => project.read(name));
  const agent = new Agent({ ca, cert, key, keepAlive: true, maxSockets: 1 });
  const options = { agent, method: "POST", headers: { "content-type": "application/json" } };
  const post = () =>
    new Promise((resolve) =>
      request(`${hub.url}/a`, options, (answer) => resolve(answer.resume().statusCode)).end("{}"),
    );
  expect(await post()).toBe(202);
  project.edit("auth: none", "auth: { mtls: { ca: root.pem } }");
  expect((await project.cli("deploy")).code).toBe(0);
  expect([await post(), await post(), await post()]).toEqual([401, 202, 202]);
});

test("serve exits 1, and names the cause, if TLS cannot work", async () => {
  const project = projectOf({ a: "{ mtls: { ca: branch.pem } }" });
  execFileSync("openssl", "pkey -in hub.key -aes256 -passout pass:word -out locked.key".split(" "), {
    cwd: project.root,
  });
  const expectFault = async (args: string[], words: RegExp) => {
    const { code, stderr } = await project.cli("serve", "--port", "0", "--admin-port", "0", ...args);
    expect([code, stderr]).toEqual([1, expect.stringMatching(words)]);
  };
  await Promise.all([
    expectFault(["--tls-cert", "hub.pem"], /needs both --tls-cert and --tls-key/),
    expectFault([...TLS, "--tls-cert", "no.pem"], /--tls-cert no\.pem cannot be read: there is no such file/),
    expectFault([...TLS, "--tls-cert", "hub.key"], /--tls-cert hub\.key holds no certificate/),
    expectFault([...TLS, "--tls-key", "hub.pem"], /--tls-key hub\.pem holds no private key/),
    expectFault([...TLS, "--tls-key", "locked.key"], /locked\.key is encrypted/),
    expectFault([...TLS, "--tls-key", "root.key"], /tls\.mismatch/),
  ]);
  await expectFault(TLS, /flow a: the mtls ca branch\.pem cannot be read/);
  certify(project, "branch", { issuer: "root", authority: true });
  await expectFault([], /flow a has auth: mtls.*auth\.needs_tls.*--tls-cert/s);
  await expectFault(TLS, /auth\.no_root.*CN=root with --tls-ca/s);

  certify(project, "clerk", { issuer: "branch" });
  const hub = await project.serve(...TLS, "--tls-ca", "root.pem");
  expect([await send(project, `${hub.url}/a`, "clerk"), await send(project, `${hub.url}/a`, "hub")]).toEqual([
    202, 401,
  ]);
});
