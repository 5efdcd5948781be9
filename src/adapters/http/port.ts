import { constants } from "node:crypto";
import { createServer, type RequestListener, type Server } from "node:http";
import type { Socket } from "node:net";
import type { Server as TlsServer } from "node:tls";
import { listen, type ListenAddress } from "../../world/listen.ts";

// A large body may take as long as it needs, so the limit is on silence, and not on the whole request.
const TIMES = { requestTimeout: 0, headersTimeout: 60_000, keepAliveTimeout: 65_000 };
// How long requests that are under way may take once the hub is stopping.
export const CLOSING_MS = 5000;

export interface Port {
  url: string;
  /** Has later connections asked for a certificate of these authorities, and ends others with their next answer. */
  trust(authorities: string[]): void;
  /** Takes no more connections, and lets the requests that are under way finish. */
  close(): Promise<void>;
}

/**
 * Serves HTTP, or HTTPS if the address has `tls`. `option` is the command's option that chooses the port. With
 * `authorities`, callers are asked for a certificate, and those who have none get through to `handle` all the same.
 */
export async function openPort(
  address: ListenAddress,
  option: string,
  handle: RequestListener,
  authorities: string[] = [],
): Promise<Port> {
  const { tls } = address;
  const secure = (authorities: string[]) => ({
    ...tls,
    ca: [...tls!.ca, ...authorities],
    requestCert: authorities.length > 0,
    rejectUnauthorized: false,
    // A resumed session no longer has the caller's chain of certificates.
    secureOptions: authorities.length > 0 ? constants.SSL_OP_NO_TICKET : 0,
  });
  const server: Server = tls
    ? (await import("node:https")).createServer({ ...TIMES, ...secure(authorities) })
    : createServer(TIMES);
  let closing = false;
  /** Once the authorities have changed: the connections since. Another could never show the certificate that it needs. */
  let asked: WeakSet<Socket> | undefined;
  server.on("secureConnection", (socket: Socket) => asked?.add(socket));
  const take: RequestListener = (request, response) => {
    if (closing || asked?.has(request.socket) === false) response.setHeader("connection", "close");
    handle(request, response);
  };
  // A handler asks for the body itself, once it has found no reason to refuse it.
  server.on("request", take).on("checkContinue", take);
  return {
    url: await listen(server, address, option),
    trust(others) {
      if (!tls || others.join() === authorities.join()) return;
      asked = new WeakSet();
      const options = secure((authorities = others));
      // The server reads `requestCert` for each connection, but a new context does not set it.
      Object.assign(server as unknown as TlsServer, { requestCert: options.requestCert }).setSecureContext(options);
    },
    close: () =>
      new Promise((resolve) => {
        closing = true;
        const idle = setInterval(() => server.closeIdleConnections(), 50);
        const done = () => {
          clearInterval(idle);
          clearTimeout(late);
          server.closeAllConnections();
          resolve();
        };
        const late = setTimeout(done, CLOSING_MS);
        server.close(done);
      }),
  };
}
