import type { ZodType } from "zod";
import type { Kit } from "../../message/declaration.ts";
import type { Adapter, System } from "../adapter.ts";
import { fill } from "../template.ts";

export interface Auth {
  bearer?: string | string[];
  basic?: { user: string; password: string };
  hmac?: { secret: string; header: string; algorithm: string };
  jwt?: { secret?: string; publicKey?: string; jwks?: string; issuer?: string; audience?: string };
}

export interface HttpSourceOptions {
  http: string;
  auth?: Auth | "none";
}

export interface HttpDestinationOptions {
  http: string;
  auth?: Auth | "none";
  headers?: Record<string, string>;
  responses?: Record<string, "delivered" | "retry" | "suspend">;
}

export type HttpSystem = System & Pick<HttpDestinationOptions, "auth" | "headers">;

/** Splits `POST /orders`. The method may be left out. */
export function splitTarget(target: string): { method: string; url: string } {
  const [, method = "POST", url] = /^\s*(?:([A-Za-z]+)\s+)?(.*?)\s*$/s.exec(target)!;
  return { method: method.toUpperCase(), url };
}

function auth({ z, text, secret }: Kit, side: "source" | "destination") {
  const basic = z
    .preprocess(
      (value) => {
        if (typeof value === "string") return { ...(/^(?<user>[^:]*):(?<password>.*)$/s.exec(value)?.groups ?? {}) };
        if (typeof value !== "object" || value === null || !("username" in value)) return value;
        const { username, ...rest } = value;
        return { user: username, ...rest };
      },
      z.strictObject({ user: text(), password: secret() }),
    )
    .describe("A `user` and a `password`.");
  const hmac = z
    .preprocess(
      (value) => (typeof value === "string" ? { secret: value } : value),
      z.strictObject({
        secret: secret(),
        header: text()
          .prefault("X-Signature")
          .describe("Holds the signature in hex or base64, after `sha256=` or not."),
        algorithm: z.enum(["sha1", "sha256", "sha512"]).prefault("sha256"),
      }),
    )
    .describe("A signature of the body.");
  const jwt = z
    .strictObject({
      secret: secret().optional().describe("For HS256, HS384 and HS512."),
      publicKey: text().optional().describe("A public key or certificate in PEM, or the path of one."),
      jwks: text().optional().describe("The URL of a key set."),
      issuer: text().optional(),
      audience: text().optional(),
    })
    .refine((value) => [value.secret, value.publicKey, value.jwks].filter(Boolean).length === 1, {
      error: "give one of secret, publicKey and jwks",
    })
    .describe("A signed bearer token.");
  const common = { basic: basic.optional(), hmac: hmac.optional() };
  const kinds: ZodType<Auth> =
    side === "source"
      ? z.strictObject({
          bearer: z
            .union([secret(), z.array(secret()).min(1)])
            .optional()
            .describe("A token, or one for each caller."),
          ...common,
          jwt: jwt.optional(),
        })
      : z.strictObject({ bearer: secret().optional().describe("A token."), ...common });
  return z.union([
    z.literal("none"),
    kinds.refine((value) => Object.keys(value).length === 1, { error: "give exactly one kind of auth" }),
  ]);
}

function sending(kit: Kit) {
  const { z, text } = kit;
  return {
    auth: auth(kit, "destination").optional().describe("The credentials to send."),
    headers: z
      .record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "is not a header's name"), text())
      .optional()
      .describe("Headers to send."),
  };
}

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"];

function fault(message: string) {
  return { key: "http", message };
}

function methodFault(method: string) {
  return METHODS.includes(method) ? undefined : fault(`the method must be ${METHODS.join(", ")}`);
}

export const http: Adapter<HttpSourceOptions, HttpDestinationOptions> = {
  kind: "http",
  system: {
    schemes: ["http", "https"],
    doc: "A web service. The paths of its endpoints are added to its URL.",
    example: '{ url: "https://crm.example.com/api", auth: { bearer: "${CRM_TOKEN:-example}" } }',
    options: (kit) => kit.z.strictObject({ url: kit.text().describe("Where it is."), ...sending(kit) }),
  },
  source: {
    doc: `A route that \`serve\` answers. Each message has the headers \`params\` and \`query\`, and the request's own in
lower case, less its credentials.

The answer is 202 with \`{ "id", "count" }\`, once the request is on disk. Any other answer is
\`application/problem+json\`, and nothing was stored: 400 (does not parse), 401, 413 (past a limit), 415 (unknown
format), 422 (breaks the object's rules) or 503 (cannot store). A repeated \`Idempotency-Key\` from one caller gets the
first answer again, for as long as \`retention\`; with another body or URL it gets 422.`,
    example: '{ http: POST /orders/:shop, auth: { bearer: "${ORDERS_TOKEN:-example}" } }',
    headers: "{ params: Record<string, string>; query: Record<string, any>; [name: string]: any }",
    options: (kit) =>
      kit.z.strictObject({
        http: kit.text().describe("A method and a path, which may have `:name` parts."),
        auth: auth(kit, "source").optional().describe("Who may call. Required unless the hub listens on loopback."),
      }),
    fault(options, system) {
      const { method, url } = splitTarget(options.http);
      if (system || !url.startsWith("/"))
        return fault("an http source is a route that the hub serves, as POST /orders");
      if (url.includes("{")) return fault("write a part that varies as :name, as in POST /orders/:id");
      if (/\?./.test(url)) return fault("a route has no query; read that from headers.query");
      return methodFault(method);
    },
    polled: false,
    claim(options) {
      const { method, url } = splitTarget(options.http);
      return `the route ${method} ${url.replace(/:\w+/g, ":*").replace(/(.)\/$/, "$1")}`;
    },
    open: async (options, context) => (await import("./source.ts")).openSource(options, context),
  },
  destination: {
    doc: `Sends each message at least once, always with the same body and \`Idempotency-Key\`. The format is JSON unless
\`format\` or a \`Content-Type\` header says otherwise.

2xx is delivered. No connection, 401, 408 and 429 mean that it is down, and messages wait. 403, 5xx, a timeout and a
lost connection are tried again, and suspend a message only if others pass meanwhile. Any other answer suspends the
message; redirects are not followed.`,
    example: '{ http: "PUT https://crm.example.com/orders/{{ key }}", responses: { 409: delivered } }',
    options: (kit) =>
      kit.z.strictObject({
        http: kit.text().describe("A method and a URL, or a path on the `system`."),
        ...sending(kit),
        responses: kit.z
          .record(
            kit.z.string().regex(/^[2-5](\d\d|xx)$/, "is not a status"),
            kit.z.enum(["delivered", "retry", "suspend"]),
          )
          .optional()
          .describe("What a status, as `409` or `4xx`, means here."),
      }),
    fault(options, system) {
      const { method, url } = splitTarget(options.http);
      if (system) return url.startsWith("/") ? methodFault(method) : fault("on a system, give a path, as POST /orders");
      if (/^[^/]*\/\/[^/]*\{\{/.test(url)) return fault("{{ }} may not choose the host; put it in the path or query");
      if (/^https?:\/\//i.test(url) && URL.canParse(fill(url, () => "x"))) return methodFault(method);
      return fault("give a whole URL, as POST https://example.com/orders, or name a system");
    },
    templates: (options) => [options.http, ...Object.values(options.headers ?? {})],
    formatHint: (options) => ({
      contentType:
        Object.entries(options.headers ?? {}).find(([name]) => name.toLowerCase() === "content-type")?.[1] ??
        "application/json",
    }),
    exactlyOnce: false,
    open: async (options, context) => (await import("./destination.ts")).openDestination(options, context),
  },
};
