import { basename } from "node:path";
import { splitTarget } from "../adapters/http/options.ts";
import type { RouteOptions } from "../adapters/http/route-declaration.ts";
import { isPolled } from "../engine/runs/triggers.ts";
import type { FlowPlan, Release } from "../engine/release.ts";
import type { FormatChoice } from "../formats/format.ts";
import { jsonCodec } from "../formats/json/codec.ts";
import { formats } from "../formats/registry.ts";
import { shortHash } from "../message/hash.ts";
import { defaultLimits } from "../message/limits.ts";
import { isCallable } from "./callable.ts";
import { ObjectSchemas, type Schema } from "./object-schemas.ts";
import * as parts from "./openapi-parts.ts";

/** A part of a route that varies: `:name`, perhaps with a pattern or a `?`, or `*`. `::` is a plain colon. */
const PARAMETER = /::|:(\w+)(?:\((?:[^()]|\([^()]*\))*\))?\??|\*/g;
const NOTHING_KNOWN = { objects: {}, limits: defaultLimits };
const READ_TYPES = ["application/xml", "text/csv", "application/x-ndjson"];

function oneOrMany(record: Schema): Schema {
  return record.$ref ? { anyOf: [record, { type: "array", items: record }] } : record;
}

/** A `content` map. Only JSON has the shape that a schema describes. */
function contentOf(format: FormatChoice | undefined, body: Schema, record: Schema): Record<string, Schema> {
  if (format && format.type !== "json") return { [formats[format.type].mediaTypes[0]]: {} };
  // With `records`, an empty document shows where in it they go.
  const frame = jsonCodec.frame({ records: format?.records as string | undefined }, NOTHING_KNOWN, false);
  const empty = Buffer.concat([frame.open(""), frame.close]).toString();
  return { "application/json": { schema: empty === "" ? body : around(JSON.parse(empty), record) } };
}

function around(empty: object, record: Schema): Schema {
  if (Array.isArray(empty)) return { type: "array", items: record };
  const [[name, inside]] = Object.entries(empty);
  return { type: "object", required: [name], properties: { [name]: around(inside, record) } };
}

class Document {
  readonly paths = new Map<string, Schema>();
  readonly schemes: Record<string, Schema> = {};
  readonly schemas: ObjectSchemas;
  readonly #release: Release;
  /** The names of each path's parameters, by its shape. OpenAPI allows one spelling of a path. */
  readonly #names = new Map<string, string[]>();

  constructor(release: Release) {
    this.#release = release;
    this.schemas = new ObjectSchemas(release.objects);
  }

  addRoute(flow: FlowPlan): void {
    const { options, object } = flow.source;
    const { http, auth } = options as RouteOptions;
    const { method, url } = splitTarget(http);
    const own: string[] = [];
    const shape = url.replace(/(.)\/$/, "$1").replace(PARAMETER, (part, name: string = "rest") => {
      if (part === "::") return ":";
      own.push(name);
      return "{}";
    });
    const names = this.#names.get(shape) ?? own;
    this.#names.set(shape, names);
    let next = 0;
    const path = shape.replaceAll("{}", () => `{${names[next++]}}`);

    // The URL of such a request gives the object's fields.
    const bare = method === "GET" || method === "DELETE";
    const { fields = [], key = [] } = bare && object !== undefined ? this.#release.objects[object] : {};
    const inPath = own.map((name, at) => {
      const field = fields.find((each) => each.name === name);
      return {
        name: names[at],
        in: "path",
        required: true,
        schema: field ? this.schemas.field(field, false) : { type: "string" },
      };
    });
    const inQuery = fields
      .filter(({ name, type }) => !own.includes(name) && "scalar" in ("list" in type ? type.list : type))
      .filter(({ name }) => key.length === 0 || key.includes(name))
      .map((field) => ({
        name: field.name,
        in: "query",
        required: !field.optional && field.default === undefined,
        schema: this.schemas.field(field, false),
      }));

    const scheme = typeof auth === "object" ? parts.schemeOf(auth) : undefined;
    const operation = this.#operation(flow, [...inPath, ...inQuery], scheme, !bare);
    this.paths.set(path, { ...this.paths.get(path), [method.toLowerCase()]: operation });
  }

  addCall(flow: FlowPlan, url: string): void {
    const maps = Object.keys(this.#release.maps);
    const sides = {
      in: "A map for the request, whose `from` the body then is.",
      out: "A map for the answer, which is then its `to`.",
    };
    const parameters = Object.entries(maps.length > 0 ? sides : {}).map(([name, description]) => ({
      name,
      in: "query",
      description,
      schema: { type: "string", enum: maps },
    }));
    const post = this.#operation(flow, parameters, ["token", parts.TOKEN_SCHEME], true);
    this.addAdmin(`/api/flows/${encodeURIComponent(flow.name)}/call`, { post }, url);
  }

  addAdmin(path: string, item: Schema, url: string): void {
    this.schemes.token = parts.TOKEN_SCHEME;
    this.paths.set(path, { servers: [{ url, description: "The admin port" }], ...item });
  }

  #operation(flow: FlowPlan, parameters: Schema[], scheme: [string, Schema] | undefined, takesBody: boolean): Schema {
    const { name, source, reply } = flow;
    if (scheme) this.schemes[scheme[0]] = scheme[1];
    const refusals: parts.ErrorStatus[] = [400, 422, 503];
    if (scheme) refusals.push(401);
    if (isCallable(flow)) refusals.push(403);
    if (takesBody) refusals.push(413, 415);
    const responses: Schema = Object.fromEntries(refusals.map((status) => [status, parts.errorResponse(status)]));
    if (reply) {
      const record = this.schemas.ref(reply.object);
      responses[200] = {
        description: "The flow's answer.",
        headers: parts.ID_HEADER,
        content: contentOf(reply.format, record, record),
      };
      const shaped = contentOf(reply.format, {}, {});
      for (const status of [404, 422, 500, 502, 504] as const) responses[status] = parts.errorResponse(status, shaped);
    } else responses[202] = parts.ACCEPTED;
    return {
      operationId: name,
      summary: `The flow ${name}`,
      parameters: [...parameters, parts.IDEMPOTENCY_KEY],
      requestBody: takesBody ? this.#requestBody(source, reply !== undefined) : undefined,
      responses,
      security: scheme ? [{ [scheme[0]]: [] }] : [],
    };
  }

  #requestBody({ format, object }: FlowPlan["source"], replies: boolean): Schema {
    const record = this.schemas.ref(object);
    const others = Object.fromEntries((format ? [] : READ_TYPES).map((type) => [type, {}]));
    const content = { ...contentOf(format, replies ? record : oneOrMany(record), record), ...others };
    return { required: !replies || object !== undefined, content };
  }
}

/**
 * OpenAPI 3.1 for the routes, the flows with no `from`, and these paths of the admin API. It may hold decimals, so
 * `stringifyJson` must write it.
 */
export function openApiOf(
  release: Release,
  urls: { routes: string; admin: string },
  admin = new Map<string, Schema>(),
): Schema {
  const document = new Document(release);
  for (const flow of release.flows) {
    if (isCallable(flow)) document.addCall(flow, urls.admin);
    else if (flow.source.kind === "http" && !isPolled(flow.source)) document.addRoute(flow);
  }
  for (const [path, item] of admin) document.addAdmin(path, item, urls.admin);
  const paths = Object.fromEntries(document.paths);
  const components = { schemas: { ...document.schemas.all, ...parts.OWN_SCHEMAS }, securitySchemes: document.schemes };
  // It changes when, and only when, what callers see does.
  const operations = [...document.paths].map(([path, item]) => [path, { ...item, servers: undefined }]);
  const version = shortHash(JSON.stringify([operations, components]), 8);
  return {
    openapi: "3.1.0",
    info: { title: basename(release.root), version },
    servers: [{ url: urls.routes }],
    paths,
    components,
  };
}
