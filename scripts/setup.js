// Makes a checkout ready to run: installs what is missing, and builds.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { install, root } from "./shared.js";

// An install builds too, unless npm is set to run no scripts.
if (!install(root) || !existsSync(join(root, "dist/cli.cjs"))) await import("./build.js");
