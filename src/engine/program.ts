import { createRequire } from "node:module";
import { join } from "node:path";
import { compileFunction } from "node:vm";
import * as crossdock from "../index.ts";
import { HubError, messageOf } from "../message/errors.ts";
import { learnSecrets, withoutSecrets } from "../runtime/contain.ts";
import { createRuntime, type Runtime } from "../runtime/runtime.ts";
import type { Site } from "../runtime/sites.ts";
import type { Program, Release } from "./release.ts";

interface ReleaseModule {
  sites: Site[];
  build(runtime: Runtime): Program;
}

/** What a program gets in place of the real things. */
export interface StandIns {
  runtime: Partial<Runtime>;
  globals: Record<string, unknown>;
  require: (name: string) => unknown;
}

/** Evaluates a release's code. Each call gives a program with module state of its own. */
export function loadProgram(release: Release, standIns?: StandIns): Program {
  learnSecrets(release.secrets);
  const filename = join(release.root, "crossdock.release.js");
  const requireInProject = standIns?.require ?? createRequire(filename);
  // The hub's own copy, whatever the project has installed: there must be one Decimal class.
  const require = (name: string): unknown => (name === "crossdock" ? crossdock : requireInProject(name));
  const module = { exports: {} as ReleaseModule };
  try {
    const contextExtensions = standIns ? [standIns.globals] : [];
    const evaluate = compileFunction(release.code, ["module", "exports", "require"], { filename, contextExtensions });
    evaluate(module, module.exports, require);
  } catch (cause) {
    const reason = withoutSecrets(messageOf(cause)).split("\n")[0];
    throw new HubError("project.code", `the project's code failed while it was loaded: ${reason}`, {
      cause,
      remedy: "Mend the top level of its TypeScript files, and install the packages that they import.",
    });
  }
  return module.exports.build({ ...createRuntime(release, module.exports.sites), ...standIns?.runtime });
}
