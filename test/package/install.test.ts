import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, test } from "vitest";

const checkout = fileURLToPath(new URL("../..", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "crossdock-package-"));
const repository = join(scratch, "repository");
// `npm run` puts the checkout's own tools on the PATH, and they must not make up for what the package lacks.
const PATH = process.env.PATH!.split(delimiter).filter((folder) => !folder.includes("node_modules"));
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_config_.*prefix$/.test(name)));
let tarball: string;

async function sh(command: string, cwd: string, ...path: string[]): Promise<string> {
  const options = { cwd, env: { ...env, PATH: [...path, ...PATH].join(delimiter) } };
  return (await promisify(execFile)("sh", ["-c", command], options)).stdout;
}

// Works on a copy: packing builds, and other tests are using the checkout's dist.
beforeAll(async () => {
  for (const file of (await sh("git ls-files -z --cached --others --exclude-standard", checkout)).split("\0")) {
    if (file && existsSync(join(checkout, file))) cpSync(join(checkout, file), join(repository, file));
  }
  const commit = "git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm copy";
  await sh(`git init -q && git add . && ${commit}`, repository);
  symlinkSync(join(checkout, "node_modules"), join(repository, "node_modules"));
  tarball = join(repository, (await sh("npm pack --silent", repository)).trim());
});

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const ways = [
  { from: "a tarball, globally", install: () => `npm install --global --prefix . "${tarball}"`, bin: "bin" },
  {
    from: "a git URL",
    install: () => `npm init -y && npm install "git+${pathToFileURL(repository).href}"`,
    bin: "node_modules/.bin",
  },
];

test.concurrent.for(ways)("works when installed from $from", { timeout: 720_000 }, async (way, { expect }) => {
  const home = mkdtempSync(join(scratch, "home-"));
  await sh(way.install(), home);
  const project = mkdtempSync(join(scratch, "project-"));
  const run = (command: string) => sh(command, project, join(home, way.bin));

  const output = await run("crossdock init && crossdock run && crossdock check && crossdock test");
  expect(output).toContain("4 received, 3 delivered, 1 filtered, 0 suspended, 0 waiting");
  expect(output).toContain("2 tests passed");
  expect(readFileSync(join(project, "out/invoices.ndjson"), "utf8")).toContain('"total":59.70');
  expect(readFileSync(join(project, ".gitignore"), "utf8")).toContain(".crossdock");

  // The package's declarations must be found, and be more than `any`.
  writeFileSync(join(project, "functions.ts"), 'import { dec } from "crossdock";\nexport const two = dec(1).pluss(1);');
  expect(await run("crossdock check 2>&1 || true")).toMatch(/functions\.ts:2:.*pluss/);

  mkdirSync(join(project, "hook"));
  expect(await run("cd hook && crossdock init --template webhook && crossdock test")).toContain("3 tests passed");
});

test("the tarball holds the build and its licences, and no sources", async ({ expect }) => {
  const files = (await sh(`tar -tzf "${tarball}"`, scratch)).split("\n").map((name) => name.replace("package/", ""));
  expect(files).toEqual(expect.arrayContaining(["LICENSE", "dist/cli.cjs", "dist/types/index.d.ts"]));
  expect(files.filter((name) => /^(src|test|bench|scripts)\//.test(name))).toEqual([]);
  const notices = await sh(`tar -xOzf "${tarball}" package/dist/THIRD-PARTY-NOTICES.txt`, scratch);
  for (const name of ["commander", "yaml", "zod"]) expect(notices).toMatch(new RegExp(`^${name} \\d`, "m"));
});

test("the lockfiles name no registry", ({ expect }) => {
  for (const name of ["package-lock.json", "bench/package-lock.json"]) {
    expect(readFileSync(join(checkout, name), "utf8")).not.toContain('"resolved"');
  }
});
