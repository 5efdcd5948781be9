import { deepStrictEqual } from "node:assert";
import { linkSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { basename, join, resolve } from "node:path";
import { freePorts, Process } from "./processes.js";
import { BENCH } from "./tools.js";

const CLI = resolve(process.env.CROSSDOCK_CLI ?? join(BENCH, "../dist/cli.cjs"));

/** One of bench/projects, with an empty store, driven through the built command. */
export class Project {
  env = {};

  /** `to` takes the place of the word DESTINATION. */
  constructor(folder, name, to = { file: "out.ndjson" }) {
    this.root = mkdtempSync(join(folder, "project-"));
    mkdirSync(this.path("in"));
    const yaml = readFileSync(join(BENCH, "projects", `${name}.yaml`), "utf8");
    writeFileSync(this.path("crossdock.yaml"), yaml.replace("DESTINATION", JSON.stringify(to)));
  }

  path(name) {
    return join(this.root, name);
  }

  /** A link, so that the hub can move it and the next run still has it. */
  give(file) {
    linkSync(file, this.path(`in/${basename(file)}`));
  }

  start(...args) {
    return new Process(process.execPath, [CLI, ...args, "--json"], { cwd: this.root, env: this.env });
  }

  /** `crossdock run`, whose counts must be these, and otherwise 0. */
  async run(counts, ...args) {
    const expected = { received: 0, delivered: 0, filtered: 0, suspended: 0, waiting: 0, ...counts };
    const result = await this.start("run", ...args).finish(expected.waiting + expected.suspended > 0 ? 2 : 0);
    deepStrictEqual(JSON.parse(result.stdout), expected);
    return result;
  }

  /** What a command prints. */
  async json(...args) {
    return JSON.parse((await this.start(...args).finish()).stdout);
  }

  /** Resolves when /readyz answers 200. */
  async serve() {
    const [port, admin] = await freePorts(2);
    const hub = this.start("serve", "--port", String(port), "--admin-port", String(admin));
    await hub.until(() => answers(`http://127.0.0.1:${admin}/readyz`));
    return { hub, port, admin, seconds: hub.elapsed() };
  }

  remove() {
    rmSync(this.root, { recursive: true });
  }
}

function answers(url) {
  return new Promise((resolve) => {
    get(url, { agent: false }, (response) => resolve(response.resume().statusCode === 200)).on("error", () =>
      resolve(false),
    );
  });
}
