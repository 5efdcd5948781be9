import type { IncomingMessage } from "node:http";
import { BlockList, isIP, isIPv6 } from "node:net";
import type { TLSSocket } from "node:tls";
import type { Exchange } from "../../adapters/http/server.ts";
import { HubError } from "../../message/errors.ts";
import type { LoginSettings } from "./settings.ts";

type Cookie = "session" | "browser" | "oidc";

const FORGED = new HubError("auth.cross_site", "the request does not come from the console's own page", {
  remedy: 'A program should send a token. With a cookie, send the header "crossdock-console: 1" too.',
});

const FOREIGN = new HubError(FORGED.code, FORGED.message, {
  remedy: "If the console is behind a proxy, start the hub with that address as --public-url.",
});

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIPv6(address) ? "ipv6" : "ipv4";
}

/** What a hub tells from a browser's request, and the cookies that it leaves there. */
export class Browsers {
  readonly #hub: string;
  readonly #publicUrl?: string;
  readonly #proxies = new BlockList();

  /** Cookies know nothing of ports, so their names hold `hub`, which differs between the hubs of a host. */
  constructor(hub: string, { publicUrl, proxies }: LoginSettings) {
    this.#hub = hub;
    this.#publicUrl = publicUrl;
    for (const [address, bits] of proxies.map((proxy) => proxy.split("/"))) {
      if (bits) this.#proxies.addSubnet(address, Number(bits), familyOf(address));
      else this.#proxies.addAddress(address, familyOf(address));
    }
  }

  /** Where the browser believes the console to be. */
  originOf(request: IncomingMessage): string {
    return this.#publicUrl ?? this.#ownOrigin(request);
  }

  /** The nearest address that is not a trusted proxy's. What lies beyond it is only the caller's word. */
  addressOf({ socket, headers }: IncomingMessage): string {
    const hops = String(headers["x-forwarded-for"] ?? "").split(",");
    let address = socket.remoteAddress ?? "";
    while (isIP(address) && this.#proxies.check(address, familyOf(address)) && isIP(hops.at(-1)?.trim() ?? ""))
      address = hops.pop()!.trim();
    return address.replace(/^::ffff:(?=\d+\.)/, "");
  }

  /** Throws if another site's page may have made the request. */
  checkOrigin(request: IncomingMessage): void {
    const { method, headers } = request;
    if (method === "GET") return;
    const { origin, "sec-fetch-site": site } = headers;
    // Browsers send Sec-Fetch-Site only over TLS and to loopback.
    const own = site ? site === "same-origin" : [undefined, this.#publicUrl, this.#ownOrigin(request)].includes(origin);
    if (headers["crossdock-console"] !== "1") throw FORGED;
    if (!own) throw FOREIGN;
  }

  cookie(request: IncomingMessage, cookie: Cookie): string | undefined {
    const start = `${this.#nameOf(request, cookie)}=`;
    const pairs = request.headers.cookie?.split(";").map((pair) => pair.trim());
    return pairs?.find((pair) => pair.startsWith(start))?.slice(start.length);
  }

  /** A lifetime of 0 removes it. */
  setCookie({ request, response }: Exchange, cookie: Cookie, value: string, lifetimeMs: number): void {
    const parts = [
      `${this.#nameOf(request, cookie)}=${value}`,
      `Max-Age=${Math.ceil(lifetimeMs / 1000)}`,
      "HttpOnly",
      // The way back from the identity provider begins on its site.
      `SameSite=${cookie === "oidc" ? "Lax" : "Strict"}`,
      this.#isSecure(request) ? "Secure; Path=/" : "Path=/api",
    ];
    response.appendHeader("set-cookie", parts.join("; "));
  }

  #ownOrigin({ socket, headers }: IncomingMessage): string {
    return `${(socket as TLSSocket).encrypted ? "https" : "http"}://${headers.host}`;
  }

  #isSecure(request: IncomingMessage): boolean {
    return (request.socket as TLSSocket).encrypted || this.#publicUrl?.startsWith("https:") === true;
  }

  /** With `__Host-`, no other host of the domain can set it. */
  #nameOf(request: IncomingMessage, cookie: Cookie): string {
    return `${this.#isSecure(request) ? "__Host-" : ""}crossdock-${cookie}-${this.#hub}`;
  }
}
