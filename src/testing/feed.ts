import { readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import type { Input, Intake, SourceContext } from "../adapters/adapter.ts";
import type { FileSourceOptions } from "../adapters/file/declaration.ts";
import { stemOf } from "../adapters/file/markers.ts";
import { describe, headersOf } from "../adapters/http/request.ts";
import type { Exchange } from "../adapters/http/server.ts";
import type { SourcePlan } from "../engine/release.ts";
import { stringifyJson } from "../formats/json/write.ts";
import { formatFor, formats, isGzip } from "../formats/registry.ts";
import { codeOf, HubError, messageOf, problemOf, type Problem } from "../message/errors.ts";
import { lowerCased, type Given } from "./cases.ts";

/** Bodies are written in the test as data, so they travel as JSON whatever format the source expects. */
export function sourceFor(source: SourcePlan, { file, text }: Given): SourcePlan {
  if (file !== undefined || text !== undefined) return source;
  return { ...source, format: { type: source.kind === "file" ? "ndjson" : "json" } };
}

/** Hands a test's input to a flow as its source would. Resolves to the requests that were refused. */
export async function feed(root: string, source: SourcePlan, given: Given, intake: Intake): Promise<Problem[]> {
  const contents = contentsOf(root, given);
  if (source.kind === "file") {
    await feedFile(source.options as FileSourceOptions, given, Buffer.concat(contents), intake);
    return [];
  }
  const refused: Problem[] = [];
  for (const content of contents) {
    try {
      await (await intake.stage(requestOf(source, given, content))).accept();
    } catch (error) {
      if (!(error instanceof HubError)) throw error;
      refused.push(problemOf(error, error.code));
    }
  }
  return refused;
}

function contentsOf(root: string, { file, text, body, bodies = [body] }: Given): Buffer[] {
  if (text !== undefined) return [Buffer.from(text)];
  if (file === undefined) return bodies.map((one) => Buffer.from(`${stringifyJson(one)}\n`));
  try {
    return [readFileSync(resolve(root, file))];
  } catch (error) {
    const reason = codeOf(error) === "ENOENT" ? "there is no such file in the project's folder" : messageOf(error);
    throw new HubError("file.unreadable", `${file} cannot be read: ${reason}`);
  }
}

async function feedFile(options: FileSourceOptions, given: Given, content: Buffer, intake: Intake): Promise<void> {
  const name = given.name ?? basename(given.file ?? exampleOf(options.file));
  const headers = { file: name, stem: stemOf(name) };
  try {
    const staged = await intake.stage({ name, gzip: isGzip(given.file ?? ""), content, headers, lines: true });
    if (staged.count === 0 && options.onEmpty === "fail") {
      staged.discard();
      throw new HubError("file.empty", "it is empty: it has no records");
    }
    await staged.accept();
  } catch (error) {
    if (!(error instanceof HubError)) throw error;
    await intake.reject(headers, problemOf(error, error.code));
  }
}

/** A name that fits a glob, as `test.csv` fits `*.{csv,tsv}`. */
function exampleOf(glob: string): string {
  return glob.replace(/\{([^,}]*)[^}]*\}/g, "$1").replace(/\*+/g, "test");
}

function requestOf({ format, object }: SourcePlan, given: Given, content: Buffer): Input {
  const headers = lowerCased(given.headers);
  const { type } =
    format ?? (given.file && !headers["content-type"] ? formatFor({ name: given.file }) : { type: "json" });
  headers["content-type"] ??= formats[type].mediaTypes[0];
  const context = { format: format?.type, object } as SourceContext;
  const exchange = { request: { headers }, params: given.params ?? {}, query: { ...given.query } };
  return {
    ...describe(headers["content-type"], isGzip(given.file ?? "") ? "gzip" : undefined, context),
    content,
    headers: headersOf(exchange as unknown as Exchange, undefined),
    strict: true,
  };
}
