// Runs the project that `crossdock init` writes, once, in a scratch folder, and shows what went in and came out.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { root } from "./shared.js";

const cli = join(root, "dist/cli.cjs");
const folder = mkdtempSync(join(tmpdir(), "crossdock-example-"));
const crossdock = (command) => execFileSync(process.execPath, [cli, command], { cwd: folder, encoding: "utf8" });
const section = (title, text) => console.log(`${title}\n${text.trimEnd().replace(/^/gm, "  ")}\n`);
const showFile = (name) => section(name, readFileSync(join(folder, name), "utf8"));

try {
  crossdock("init");
  showFile("in/orders.csv");
  section("crossdock run", crossdock("run"));
  showFile("out/invoices.ndjson");
  console.log("That was templates/orders/crossdock.yaml. For a copy of your own: node dist/cli.cjs init my-hub");
} finally {
  rmSync(folder, { recursive: true, force: true });
}
