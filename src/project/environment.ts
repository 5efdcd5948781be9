import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import type { Context, Environment } from "./context.ts";
import { readText } from "./text-file.ts";

// Upper-case names only, which leaves a template literal's `${body.id}` alone. A second `$` escapes.
export const VARIABLE = /\$(\$?)\{([A-Z_][A-Z0-9_]*)(?::-([^}]*))?\}/g;

/** `.env`, under the real environment. */
export function readEnvironment(context: Context, real: Environment): Environment {
  const path = join(context.root, ".env");
  const text = existsSync(path) ? readText(context, ".env", () => readFileSync(path)) : undefined;
  const environment: Environment = { ...(text === undefined ? {} : parseEnv(text)) };
  for (const [name, value] of Object.entries(real)) if (value !== undefined) environment[name] = value;
  return environment;
}

export interface Expansion {
  text: string;
  variables: [name: string, value: string][];
  /** The names that are not set. Each has a stand-in in `text`. */
  missing: string[];
}

export function expand(typed: string, environment: Environment): Expansion {
  const variables: Expansion["variables"] = [];
  const missing: string[] = [];
  const text = typed.replace(VARIABLE, (whole, escape: string, name: string, fallback: string | undefined) => {
    if (escape) return whole.slice(1);
    // As in a shell, the default also replaces an empty value.
    const value = fallback === undefined ? environment[name] : environment[name] || fallback;
    if (value === undefined) missing.push(name);
    else variables.push([name, value]);
    // One word, which suits a path, a host and an expression.
    return value ?? `unset_${name}`;
  });
  return { text, variables, missing };
}

/** `${VAR:-default}` as `${VAR}`: a default may be a secret, and changing one must not rename anything. */
export function withoutDefaults(typed: string): string {
  return typed.replace(VARIABLE, (_, escape: string, name: string) => `$${escape}{${name}}`);
}
