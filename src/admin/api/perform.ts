import { pipeline } from "node:stream/promises";
import type * as z from "zod";
import { Body } from "../../adapters/http/body.ts";
import { answer, type Exchange } from "../../adapters/http/server.ts";
import { parseJson } from "../../formats/json/parse.ts";
import { stringifyJson } from "../../formats/json/write.ts";
import { HubError, messageOf } from "../../message/errors.ts";
import { defaultLimits } from "../../message/limits.ts";
import type { Gate } from "../access/gate.ts";
import type { Login } from "../access/rights.ts";
import type { Host } from "../host.ts";
import { officeIn } from "../office.ts";
import { need } from "./refusals.ts";
import { Download, Redirect, type Route } from "./route.ts";

// Whoever has not logged in may send no more than a login takes.
const OPEN_BYTES_MAX = 8192;

function checked(schema: z.ZodType | undefined, value: unknown, what: string): unknown {
  const result = schema?.safeParse(value);
  if (!result?.error) return result?.data;
  const [{ path, message }] = result.error.issues;
  throw new HubError("api.invalid", `${[what, ...path].join(".")}: ${message}`, {
    remedy: "GET /api/openapi.json says what each operation takes.",
  });
}

async function bodyOf({ request, response }: Exchange, { open }: Route): Promise<unknown> {
  const { "transfer-encoding": chunked, "content-length": length } = request.headers;
  if (open && (chunked || Number(length) > OPEN_BYTES_MAX))
    throw new HubError("limit.login", `the body must state its length, which may be ${OPEN_BYTES_MAX} bytes at most`);
  const body = new Body(request, defaultLimits, undefined, undefined);
  body.mustFitRecord();
  if (request.headers.expect) response.writeContinue();
  const content = await body.record();
  if (content.length === 0) return {};
  if (!/^application\/json\s*(;|$)/i.test(request.headers["content-type"] ?? ""))
    throw new HubError("http.wrong_type", "the body must be JSON", { remedy: "Send Content-Type: application/json." });
  try {
    return parseJson(content.toString());
  } catch (error) {
    throw new HubError("api.invalid", `the body is not JSON: ${messageOf(error)}`);
  }
}

/** Checks a request against its route, has it handled, and answers it. */
export async function perform(route: Route, exchange: Exchange, host: Host, gate: Gate, asker: Login): Promise<void> {
  const { response } = exchange;
  const login = { ...asker, from: gate.browsers.addressOf(exchange.request) };
  need(login, route.needs);
  const query = checked(route.query, { ...exchange.query }, "query");
  const body = checked(route.body, route.body && (await bodyOf(exchange, route)), "body");
  const params = exchange.params as Record<string, string>;
  const result = await route.handle({ office: officeIn(host, login), host, gate, params, query, body, exchange });
  response.setHeader("cache-control", "no-store");
  response.setHeader("cross-origin-resource-policy", "same-origin");
  // Should a browser ever show an answer as a page, nothing in it runs.
  response.setHeader("content-security-policy", "default-src 'none'; frame-ancestors 'none'");
  if (result instanceof Redirect) return answer(response, 303, "", ["location", result.location]);
  if (!(result instanceof Download))
    return answer(response, 200, stringifyJson(result), ["content-type", "application/json"]);
  const { type, name, content } = result;
  response.setHeader("content-type", type);
  response.setHeader("content-disposition", `attachment; filename="${name.replace(/[^\w.-]/g, "_")}"`);
  await pipeline(typeof content === "string" ? [content] : content, response);
}
