import { createServer, STATUS_CODES, type IncomingMessage, type ServerResponse } from "node:http";
import Router, { type HTTPMethod } from "find-my-way";
import type { Problem } from "../../message/errors.ts";
import { listen } from "../../world/listen.ts";

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  params: Record<string, string | undefined>;
  query: Record<string, string | string[]>;
}

const METHODS: HTTPMethod[] = ["GET", "POST", "PUT", "PATCH", "DELETE"];
// How long requests that are under way may take once the hub is stopping.
const CLOSING_MS = 5000;
// How long a refused sender may go on sending. To hang up on it at once would often lose it the answer.
const LINGER_MS = 2000;

export function answer(response: ServerResponse, status: number, body: string, headers: string[]): void {
  headers.push("content-length", String(Buffer.byteLength(body)));
  response.writeHead(status, headers).end(body);
}

/** Answers with `application/problem+json`. */
export function refuse(
  { request, response }: Pick<Exchange, "request" | "response">,
  status: number,
  { code, error, ...rest }: Problem & { field?: string; line?: number },
  headers: string[] = [],
): void {
  const body = JSON.stringify({
    type: "about:blank",
    title: STATUS_CODES[status],
    status,
    code,
    detail: error,
    ...rest,
  });
  answer(response, status, body, [...headers, "content-type", "application/problem+json"]);
  if (request.complete) return;
  const timer = setTimeout(() => request.socket.destroy(), LINGER_MS).unref();
  request.once("end", () => clearTimeout(timer)).resume();
}

/** The one port on which the hub serves all of its routes. */
export class RouteServer {
  readonly #router = Router({
    ignoreTrailingSlash: true,
    maxParamLength: 2048,
    defaultRoute: (request, response) => this.#unrouted(request, response),
    onBadUrl: (_, request, response) =>
      refuse({ request, response }, 400, { code: "http.bad_url", error: "the URL is not valid" }),
  });
  // A large body may take as long as it needs, so the limit is on silence, and not on the whole request.
  readonly #server = createServer(
    { requestTimeout: 0, headersTimeout: 60_000, keepAliveTimeout: 65_000 },
    (request, response) => {
      if (this.#closing) response.setHeader("connection", "close");
      this.#router.lookup(request, response);
    },
  );
  #listening?: Promise<string>;
  #closing?: Promise<void>;

  constructor() {
    // A route asks for the body itself, once it has found no reason to refuse it.
    this.#server.on("checkContinue", (request, response) => this.#router.lookup(request, response));
  }

  add(method: string, path: string, handle: (exchange: Exchange) => void): void {
    this.#router.on(method as HTTPMethod, path, (request, response, params, _, query) =>
      handle({ request, response, params, query }),
    );
  }

  listen(address: { host: string; port: number }): Promise<string> {
    return (this.#listening ??= listen(this.#server, address, "--port"));
  }

  /** Takes no more connections, and lets the requests that are under way finish. */
  close(): Promise<void> {
    return (this.#closing ??= new Promise((resolve) => {
      const idle = setInterval(() => this.#server.closeIdleConnections(), 50);
      const late = setTimeout(() => this.#server.closeAllConnections(), CLOSING_MS);
      this.#server.close(() => {
        clearInterval(idle);
        clearTimeout(late);
        resolve();
      });
    }));
  }

  #unrouted(request: IncomingMessage, response: ServerResponse): void {
    const allowed = METHODS.filter((method) => this.#router.find(method, request.url!)).join(", ");
    if (!allowed)
      return refuse({ request, response }, 404, { code: "http.no_route", error: "no flow takes this path" });
    refuse({ request, response }, 405, { code: "http.wrong_method", error: `this path takes ${allowed}` }, [
      "allow",
      allowed,
    ]);
  }
}
