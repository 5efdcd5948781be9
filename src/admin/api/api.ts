import type { IncomingMessage, ServerResponse } from "node:http";
import Router, { type HTTPMethod } from "find-my-way";
import { refuseUnrouted } from "../../adapters/http/routes.ts";
import { answer, type Exchange } from "../../adapters/http/server.ts";
import { stringifyJson } from "../../formats/json/write.ts";
import { HubError } from "../../message/errors.ts";
import { Gate } from "../access/gate.ts";
import { mayCall, type Login } from "../access/rights.ts";
import type { LoginSettings } from "../access/settings.ts";
import type { Host } from "../host.ts";
import { Calls } from "./calls.ts";
import { perform } from "./perform.ts";
import { refuseOperator } from "./refusals.ts";
import { routes } from "./routes.ts";

interface Handler {
  handle(exchange: Exchange, login: Login): Promise<void>;
  open?: true;
}

const NO_ROUTE = {
  code: "http.no_route",
  error: "there is nothing at this path",
  remedy: "GET /api/openapi.json lists what there is.",
};
const NO_LOGIN = new HubError("auth.refused", "the token or session is missing, wrong, expired or revoked", {
  remedy: 'Send "Authorization: Bearer TOKEN", with a token from crossdock tokens create.',
});
const STRANGER: Login = { name: "", kind: "user", rights: {} };

/** All that is under `/api`. Nothing but the ways to log in is told before the login has passed, not even what exists. */
export class Api {
  readonly #host: Host;
  readonly #gate: Gate;
  readonly #router = Router({ ignoreTrailingSlash: true, maxParamLength: 2048 });

  constructor(host: Host, settings: LoginSettings) {
    this.#host = host;
    this.#gate = new Gate(host.hub.context, settings);
    const calls = new Calls(host);
    this.#add("POST /flows/:flow/call", (exchange, login) => calls.handle(exchange, login));
    this.#add("GET /openapi.json", (exchange, login) => this.#describe(exchange, login));
    for (const route of Object.values(routes).flat())
      this.#add(route.at, (exchange, login) => perform(route, exchange, host, this.#gate, login), route.open);
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const found = this.#router.find(request.method as HTTPMethod, request.url!);
    const exchange = { request, response, params: found?.params ?? {}, query: found?.searchParams ?? {} };
    try {
      const handler = found?.store as Handler | undefined;
      if (handler?.open) this.#gate.browsers.checkOrigin(request);
      const login = handler?.open ? STRANGER : await this.#gate.identify(request);
      if (!login) throw NO_LOGIN;
      if (!handler) return refuseUnrouted(exchange, this.#router, NO_ROUTE);
      await handler.handle(exchange, login);
    } catch (error) {
      refuseOperator(exchange, error, this.#host.hub.context.redactor);
    }
  }

  #add(at: string, handle: Handler["handle"], open?: true): void {
    const [method, path] = at.split(" ");
    this.#router.on(method as HTTPMethod, `/api${path}`, () => {}, { handle, open } satisfies Handler);
  }

  async #describe({ request, response }: Exchange, { rights }: Login): Promise<void> {
    const [{ openApiOf }, { pathsOf }] = await Promise.all([import("../openapi.ts"), import("./document.ts")]);
    const { release } = this.#host.hub.context;
    // A token for some flows learns nothing of the others.
    const flows = release.flows.filter(({ name }) => rights.view || mayCall(rights, name));
    const host = request.headers.host?.replace(/:\d+$/, "") ?? "localhost";
    const url = this.#host.routesUrl?.replace(/(?<=\/\/)(0\.0\.0\.0|\[::\])(?=:)/, () => host);
    const document = openApiOf(
      { ...release, flows },
      { routes: url ?? "/", admin: "/" },
      rights.view ? pathsOf(routes) : undefined,
    );
    answer(response, 200, stringifyJson(document, 2), ["content-type", "application/json"]);
  }
}
