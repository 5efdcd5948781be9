import { unescape } from "node:querystring";
import type { Answer, Callee, Failure } from "../../adapters/adapter.ts";
import { HttpCallee, openCallee } from "../../adapters/http/callee.ts";
import { splitTarget } from "../../adapters/http/options.ts";
import { fill } from "../../adapters/template.ts";
import type { ApiCall, ApiCallPlan } from "../../engine/sync-plan.ts";
import { problemOf } from "../../message/errors.ts";
import type { Fields } from "../../message/message.ts";
import type { Id } from "../link.ts";
import type { Line } from "./line.ts";

export interface Question {
  id?: Id;
  /** What `{{ }}` sees as `body`. */
  record: Fields;
  body?: Fields;
  /** The `Idempotency-Key`. */
  token?: string;
  headers?: Record<string, string>;
}

const CLOSED: Failure = { outcome: "down", code: "call.stopped", error: "the call was given up before it began" };

/** The value of each `{{ }}` of an endpoint. */
export function valuesOf(line: Line, name: ApiCall | "search", { id = [], record }: Question): Record<string, string> {
  const { expressions, ids } = line.plan.calls[name]!;
  const computed = line.program.values[name]?.({ id: id.join("|"), ...record }, id.join("|")) ?? [];
  return Object.fromEntries([
    ...expressions.map((text, at) => [text, computed[at]]),
    ...ids.map(([text, part]) => [text, id[part]]),
  ]) as Record<string, string>;
}

/** Makes a member's requests about single records. */
export class Caller {
  readonly #line: Line;
  readonly #callees = new Map<ApiCall, Promise<Callee>>();

  constructor(line: Line) {
    this.#line = line;
  }

  /** It never throws. */
  async call(name: ApiCall, question: Question): Promise<Answer> {
    const line = this.#line;
    const plan = line.plan.calls[name];
    if (!plan) {
      const error = `the member ${line.member.name} has no ${name} endpoint`;
      const remedy = `Give it one, and resume. Or ${name} the record there yourself.`;
      return { failure: { outcome: "refused", code: "sync.no_endpoint", error, remedy } };
    }
    let values: Record<string, string>;
    try {
      values = valuesOf(line, name, question);
    } catch (error) {
      return { failure: { outcome: "refused", ...problemOf(error, "template.failed") } };
    }
    try {
      await line.turn();
      if (line.signal.aborted) return { failure: CLOSED };
      if (!this.#callees.has(name)) this.#callees.set(name, this.#open(plan));
      const callee = await this.#callees.get(name)!;
      const { token, body, headers = {} } = question;
      return await callee.call({ id: token!, values, body: body && line.shape.wrapped(body), headers });
    } catch (error) {
      return { failure: { outcome: "down", ...problemOf(error, "call.failed") } };
    }
  }

  /** The id in a `Location`: by the end of the path of `get`, or else its last part. */
  idAt(location: unknown): Id | undefined {
    if (typeof location !== "string") return undefined;
    const { member, plan } = this.#line;
    const { options, ids } = plan.calls.get!;
    const parts: (number | undefined)[] = [];
    const marked = fill(splitTarget(options.http).url, (text) => (parts.push(new Map(ids).get(text)), "\0"));
    const pattern = marked
      .replace(/\?.*/s, "")
      .replace(/[^\w\0]/g, "\\$&")
      .replaceAll("\0", "([^/]+)");
    const path = location.replace(/[?#].*/s, "");
    const found = new RegExp(`${pattern.replace(/^\\\/|\\\/$/g, "")}/?$`).exec(path);
    const id = member.id.map((_, part) => found?.[parts.indexOf(part) + 1 || -1]);
    if (!id.includes(undefined)) return (id as string[]).map((part) => unescape(part));
    const last = /([^/]+)\/?$/.exec(path)?.[1];
    return id.length === 1 && last !== undefined ? [unescape(last)] : undefined;
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#callees.values()].map(async (callee) => (await callee).close?.()));
  }

  async #open(plan: ApiCallPlan): Promise<Callee> {
    const { options, format, timeoutMs } = plan;
    const context = { ...this.#line.context(plan), format, timeoutMs };
    // Many servers refuse a DELETE that has a body or names a type.
    return splitTarget(options.http).method === "DELETE"
      ? new HttpCallee(options, context)
      : openCallee(options, context);
  }
}
