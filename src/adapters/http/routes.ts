import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import Router, { type HTTPMethod } from "find-my-way";
import type { Problem } from "../../message/errors.ts";
import type { ListenAddress } from "../../world/listen.ts";
import type { EndpointContext } from "../adapter.ts";
import { openPort, type Port } from "./port.ts";
import { refuse, type Exchange } from "./server.ts";

/** Throws if client certificates cannot work at the address, given all the authorities that the port trusts. */
type Check = (address: ListenAddress, trusted: string[]) => void;

const METHODS: HTTPMethod[] = ["GET", "POST", "PUT", "PATCH", "DELETE"];
const NO_ROUTE = { code: "http.no_route", error: "no flow takes this path" };

type Routing = Router.Instance<Router.HTTPVersion.V1>;

/** Answers 405 if the path takes other methods, and otherwise 404 with `absent`. */
export function refuseUnrouted(
  exchange: Pick<Exchange, "request" | "response">,
  router: Routing,
  absent: Problem,
): void {
  const allowed = METHODS.filter((method) => router.find(method, exchange.request.url!)).join(", ");
  if (!allowed) return refuse(exchange, 404, absent);
  refuse(exchange, 405, { code: "http.wrong_method", error: `this path takes ${allowed}` }, ["allow", allowed]);
}

/** The one port on which the hub serves all of its routes. It stays open from one release to the next. */
class Listener {
  routes?: RouteServer;
  #port?: Promise<Port>;
  #closing?: Promise<void>;

  async open(address: ListenAddress, authorities: string[]): Promise<Port> {
    const handle: RequestListener = (request, response) =>
      this.routes ? this.routes.handle(request, response) : refuse({ request, response }, 404, NO_ROUTE);
    return (this.#port ??= openPort(address, "--port", handle, authorities).catch((error) => {
      this.#port = undefined;
      throw error;
    }));
  }

  async close(): Promise<void> {
    const port = this.#port;
    this.#port = undefined;
    if (port) this.#closing = port.then((open) => open.close()).catch(() => {});
    await this.#closing;
  }
}

export function routeServerOf({ shared }: Pick<EndpointContext, "shared">): RouteServer {
  return shared("http.server", () => new RouteServer(shared("http.listener", () => new Listener(), { lasting: true })));
}

/** The routes of one release. */
export class RouteServer {
  readonly #router: Routing = Router({
    ignoreTrailingSlash: true,
    maxParamLength: 2048,
    defaultRoute: (request, response) => refuseUnrouted({ request, response }, this.#router, NO_ROUTE),
    onBadUrl: (_, request, response) =>
      refuse({ request, response }, 400, { code: "http.bad_url", error: "the URL is not valid" }),
  });
  readonly #listener: Listener;
  readonly #authorities: string[] = [];
  readonly #checks: Check[] = [];

  constructor(listener: Listener) {
    this.#listener = listener;
  }

  add(method: string, path: string, handle: (exchange: Exchange) => void): void {
    this.#router.on(method as HTTPMethod, path, (request, response, params, _, query) =>
      handle({ request, response, params, query }),
    );
  }

  /** Has callers asked for a certificate of these authorities. */
  trust(authorities: string[], check: Check): void {
    this.#authorities.push(...authorities);
    this.#checks.push(check);
  }

  handle(request: IncomingMessage, response: ServerResponse): void {
    this.#router.lookup(request, response);
  }

  check(address: ListenAddress): void {
    for (const check of this.#checks.splice(0)) check(address, this.#authorities);
  }

  /** Opens the port, if no earlier release has. */
  prepare(address: ListenAddress): Promise<Port> {
    return this.#listener.open(address, this.#authorities);
  }

  async listen(address: ListenAddress): Promise<string> {
    const first = this.#listener.routes !== this;
    this.#listener.routes = this;
    const port = await this.prepare(address);
    if (first) port.trust(this.#authorities);
    return port.url;
  }

  /** Unless another release has the port: takes no more connections, and lets the requests under way finish. */
  async close(): Promise<void> {
    if ((this.#listener.routes ?? this) !== this) return;
    await this.#listener.close();
    if (this.#listener.routes === this) this.#listener.routes = undefined;
  }
}
