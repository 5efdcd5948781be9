import { splitTarget } from "../../adapters/http/options.ts";
import { expressionsIn, fill } from "../../adapters/template.ts";
import { memberFlow, type ApiCallPlan, type HttpLinkPlan } from "../../engine/sync-plan.ts";
import { isFields } from "../../message/message.ts";
import { js } from "../../steps/compiler/code.ts";
import { UNKNOWN } from "../../steps/compiler/shape.ts";
import { derive, pick } from "../derive.ts";
import { readEndpoint, type Endpoint } from "../endpoints.ts";
import { Entry } from "../entry.ts";
import { readFormat } from "../formats.ts";
import { backupOptions } from "../schemas.ts";
import { compileValues } from "../sending.ts";
import { compileSource, type FlowContext } from "../sources.ts";
import { apiOptions, SCHEDULE, type ApiOptions } from "./http-options.ts";
import type { Member, MemberKind, Telling } from "./member-kind.ts";

const METHODS = { list: "GET", search: "GET", get: "GET", create: "POST", update: "PUT", delete: "DELETE" };
type Name = keyof typeof METHODS;

export const httpMember: MemberKind<ApiOptions> = {
  over: "http",
  key: "list",
  id: "id",
  doc: `A member that is an HTTP API. Each endpoint is a method and a path, or its options with \`http\`. In a path, the id is
\`{{ id }}\` or \`:id\`, and a part of a composite id goes by its field's name.`,
  example: `{ system: crm, list: GET /customers, get: "GET /customers/:id", create: POST /customers, update: "PUT /customers/:id" }`,
  options: apiOptions,
  compile(entry, options, member, flow) {
    const compiler = new ApiCompiler(entry, options, member, flow);
    const { wrap, rate, concurrency, lag, list } = options;
    const calls: HttpLinkPlan["calls"] = {};
    const names = (Object.keys(METHODS) as Name[]).filter((name) => options[name]);
    for (const name of names) calls[name] = compiler.call(name);
    compiler.checkEndpoints();
    if (names.some((name) => !calls[name])) return undefined;
    return {
      link: { kind: "http", calls, wrap, rate, concurrency, lagMs: lag, wholeEveryMs: list.whole, brief: list.brief },
      sources: [compiler.listing(), ...(options.webhook ? [compiler.webhook()] : [])],
      program: [compiler.program()],
    };
  },
};

/** The entry with another text, whose faults still point at it. */
function retyped(entry: Entry, value: string): Entry {
  return Object.assign(new Entry(entry.file, entry.offset), entry, { value });
}

class ApiCompiler {
  readonly #entry: Entry;
  readonly #options: ApiOptions;
  readonly #member: Member;
  readonly #flow: FlowContext;
  readonly #values: string[] = [];
  readonly #next: string[] = [];

  constructor(entry: Entry, options: ApiOptions, member: Member, flow: FlowContext) {
    this.#entry = entry;
    this.#options = options;
    this.#member = member;
    this.#flow = flow;
  }

  call(name: Name): ApiCallPlan | undefined {
    const at = this.#entry.at(name);
    const given = this.#options[name] as NonNullable<ApiOptions["update"] & ApiOptions["list"]>;
    const text = at.get("http") ?? at;
    const http = this.#target(name, given.http);
    const entry = derive(at, {
      ...pick(at, ["headers", "auth"]),
      system: at.get("system") ?? this.#entry.get("system"),
      http: retyped(text, http),
    });
    const { endpoint } = readEndpoint(entry, "destination", backupOptions, this.#flow.systems);
    if (!endpoint) return undefined;
    const { method } = splitTarget(http);
    const ids = expressionsIn([http, ...Object.values(given.headers ?? {})].join("\n")).flatMap(
      (expression): ApiCallPlan["ids"] => {
        const part = name in { get: 1, update: 1, delete: 1 } ? this.#partOf(expression) : -1;
        return part < 0 ? [] : [[expression, part]];
      },
    );
    const fault = text.standIn ? undefined : this.#faultOf(name, method, http, ids);
    if (fault) return text.fault("project.invalid", fault);

    const others = (template: string) => fill(template, (one) => (new Map(ids).has(one) ? "" : `{{ ${one} }}`));
    const declaration = { templates: (options: unknown) => endpoint.declaration.templates(options).map(others) };
    const { expressions, values } = compileValues(
      entry,
      [{ ...endpoint, declaration } as Endpoint<"destination">],
      UNKNOWN,
      this.#flow,
    );
    if (values) this.#values.push(`${name}: (body, key) => (($m) => ${values})({ body, key, headers: {} })`);
    if (given.page) {
      const next = this.#evaluate(given.page.next, at.at("page").at("next"), "source.failed");
      this.#next.push(`${name}: (body, headers) => ${next}(body, { headers })`);
    }
    const { kind, options, system, systemName } = endpoint;
    const { page, since } = given;
    return {
      kind,
      system,
      systemName,
      options: { ...(options as { http: string }), page, since },
      format: this.#format(at),
      timeoutMs: given.timeout ?? this.#options.timeout,
      expressions,
      ids,
      whole: name === "update" && (given.send ?? (method === "PATCH" ? "changed" : "whole")) === "whole",
      constants: at.get("body")?.exact as ApiCallPlan["constants"],
    };
  }

  checkEndpoints(): void {
    const { name, direction } = this.#member;
    const { get, create, update } = this.#options;
    const { label } = this.#entry;
    if (direction === "in") return;
    if (!create && !update)
      label.fault(
        "project.missing_key",
        `${name} needs "create" and "update"`,
        "If it is only to be read, set direction: in.",
      );
    else if (!get)
      label.fault(
        "project.missing_key",
        `${name} needs "get"`,
        "A record is read before it is written, so that no edit is lost.",
      );
  }

  listing(): Telling {
    const { sync, name } = this.#member;
    const entry = this.#entry;
    const list = entry.at("list");
    const flow = memberFlow(sync, "from", name);
    const given = {
      system: list.get("system") ?? entry.get("system"),
      http: retyped(list.get("http") ?? list, this.#target("list", this.#options.list.http)),
      schedule: list.get("schedule") ?? entry.get("schedule") ?? SCHEDULE,
      timezone: list.get("timezone") ?? entry.get("timezone"),
    };
    return { flow, source: compileSource(derive(list, given), { ...this.#flow, name: flow }), whole: true };
  }

  webhook(): Telling {
    const { sync, name, id } = this.#member;
    const at = this.#entry.at("webhook");
    const flow = memberFlow(sync, "webhook", name);
    const given = { ...pick(at, ["auth", "format"]), http: at.get("http") ?? at };
    const source = compileSource(derive(at, given), { ...this.#flow, name: flow });
    if (!splitTarget(this.#options.webhook!.http).url.startsWith("/") && !given.http.standIn)
      given.http.fault("project.invalid", "a webhook is a route that the hub serves, as POST /hooks/shop");
    const text = this.#options.webhook!.id;
    const stated = text === undefined ? "undefined" : this.#evaluate(text, at.at("id"), "key.failed");
    const filter = `$namedIn(${JSON.stringify(id)}, ${JSON.stringify(this.#options.wrap)}, ${stated})`;
    return { flow, source: { ...source, filter }, hints: true };
  }

  program(): string {
    const { deleted } = this.#options;
    const parts = [`values: { ${this.#values.join(", ")} }`, `next: { ${this.#next.join(", ")} }`];
    if (deleted !== undefined) {
      const run = this.#evaluate(deleted, this.#entry.at("deleted"), "deleted.failed");
      parts.push(`deleted: (body) => ${run}(body, { headers: {} })`);
    }
    return `api: { ${parts.join(", ")} }`;
  }

  #evaluate(text: string, place: Entry, code: string): string {
    const { compiler, owner } = this.#flow;
    return compiler.evaluate(
      UNKNOWN,
      text,
      { code, what: `${owner}, ${place.name}`, place },
      (value) => js`$value(${value})`,
    );
  }

  /** With its method, and with `:id` and `{id}` as `{{ id }}`. */
  #target(name: Name, typed: string): string {
    const { method, url } = splitTarget(/^\s*[A-Za-z]+\s/.test(typed) ? typed : `${METHODS[name]} ${typed}`);
    const spelled = url.replace(
      /\{\{.*?\}\}(?!\})|(?<=[/=(]):([A-Za-z_]\w*)|\{(\w+)\}/gs,
      (all, colon?: string, braced?: string) => {
        const field = colon ?? braced;
        if (field === undefined) return all;
        return name === "create" || name === "search" ? `{{ body.${field} }}` : `{{ ${field} }}`;
      },
    );
    return `${method} ${spelled}`;
  }

  /** Which part of the id an expression names, or -1. */
  #partOf(expression: string): number {
    const { id } = this.#member;
    const field = expression.replace(/^(?:body|id|key)(?:\.(.+)|\[["'](.+)["']\])$/, "$1$2");
    if (id.includes(field)) return id.indexOf(field);
    return id.length === 1 && (field === "id" || expression === "key") ? 0 : -1;
  }

  #faultOf(name: Name, method: string, http: string, ids: ApiCallPlan["ids"]): string | undefined {
    const { id } = this.#member;
    const expressions = expressionsIn(http);
    const paged = name === "list" || name === "search";
    if (paged && method !== "GET") return `${name} is read with GET`;
    if (name === "list")
      return expressions.length > 0 ? "a list has no {{ }}; for a position, use page or since" : undefined;
    if (method === "GET" && !paged && name !== "get") return `${name} cannot be a GET`;
    if (name === "search" || name === "create") return undefined;
    const example = id.map((field) => `{{ ${id.length === 1 ? "id" : field} }}`).join("/");
    const bare = expressions.find((text) => /^\w+$/.test(text) && !new Map(ids).has(text));
    if (bare !== undefined)
      return `${bare} is not the member's id: write ${example}, or body.${bare} for another field`;
    // Other methods can take the id in their body. A DELETE without one might delete every record.
    const named = expressions.length > ids.length || new Set(ids.map(([, part]) => part)).size === id.length;
    return named || !/^(GET|DELETE)$/.test(method)
      ? undefined
      : `${name} must say which record: put ${example} in its path`;
  }

  #format(at: Entry) {
    const format = at.get("format");
    const records = at.get("records");
    const stated = isFields(format?.value) ? Object.fromEntries(format.children!) : { type: format };
    return readFormat(records ? derive(at, { ...stated, records }, "format") : format, { type: "json" });
  }
}
