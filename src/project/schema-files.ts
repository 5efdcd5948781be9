import { resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parse } from "yaml";
import { messageOf } from "../message/errors.ts";
import { isFields } from "../message/message.ts";
import { compileSchema, type SchemaFiles } from "../runtime/schema.ts";
import type { Entry } from "./entry.ts";
import { projectPath } from "./snapshot.ts";

function referencesIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([name, inner]) =>
    name === "$ref" && typeof inner === "string" ? inner.split("#")[0] || [] : referencesIn(inner),
  );
}

/** The JSON Schema that an entry names, in JSON or YAML, with the files beside it that it refers to. */
export function readSchemaFiles(entry: Entry): SchemaFiles | undefined {
  const { root, files: project } = entry.file.context;
  const main = resolve(root, String(entry.value));
  if (!project.has(main)) return entry.fault("project.missing_file", `there is no file ${entry.typed}`);
  // A reference is resolved against the schema's $id, where it has one, and is looked for beside its file.
  const found = new Map([[`project:/${projectPath(root, main)}`, main]]);
  const files: SchemaFiles = [];
  let reading = main;
  try {
    for (const [url, path] of found) {
      const schema: unknown = parse(project.read((reading = path)).toString(), { logLevel: "error" });
      if (!isFields(schema)) throw new Error("it is not a set of keys");
      files.push([url, schema]);
      for (const reference of referencesIn(schema).filter((text) => !URL.canParse(text))) {
        const beside = fileURLToPath(new URL(reference, pathToFileURL(path)));
        const base = typeof schema.$id === "string" ? new URL(schema.$id, url) : url;
        if (project.has(beside)) found.set(new URL(reference, base).href, beside);
      }
    }
    reading = main;
    compileSchema(files);
    return files;
  } catch (error) {
    const remedy =
      "Drafts 6, 7, 2019-09 and 2020-12 are read. A $ref must name a file by a relative path: nothing is fetched.";
    return entry.fault(
      "project.invalid",
      `${projectPath(root, reading)} is not a usable JSON Schema: ${messageOf(error).split("\n")[0]}`,
      remedy,
    );
  }
}
