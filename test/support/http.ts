import { once } from "node:events";
import { createServer as createHttpServer, type IncomingHttpHeaders } from "node:http";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import { onTestFinished } from "vitest";

export interface Call {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  bytes: Buffer;
  text: string;
  /** The body, if it is JSON. */
  body: any;
  at: number;
  /** The answer, once it is given. */
  status?: number;
}

/** `hang` never answers, and `drop` closes the connection. */
export type Reply = number | { status: number; body?: string; headers?: Record<string, string> } | "hang" | "drop";

function parse(text: string): any {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A web service on loopback that records its calls. It goes when the test ends. */
export class Service {
  readonly calls: Call[] = [];
  reply: (call: Call) => Reply | Promise<Reply> = () => 200;
  port = 0;
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer();
  readonly #http = createHttpServer((request, response) => {
    const pieces: Buffer[] = [];
    const answer = async () => {
      const bytes = Buffer.concat(pieces);
      const { method = "", url = "", headers } = request;
      const text = bytes.toString();
      const call: Call = { method, url, headers, bytes, text, body: parse(text), at: Date.now() };
      this.calls.push(call);
      const reply = await this.reply(call);
      if (reply === "drop") request.socket.destroy();
      if (typeof reply === "string") return;
      const full = typeof reply === "number" ? { status: reply } : reply;
      call.status = full.status;
      response.writeHead(full.status, full.headers).end(full.body);
    };
    request.on("data", (piece) => pieces.push(piece)).on("end", () => void answer());
  });

  static async start(reply?: Service["reply"]): Promise<Service> {
    const service = new Service();
    service.reply = reply ?? service.reply;
    await service.#open();
    return service;
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  /** The bodies that it answered with 2xx, in order. */
  get taken(): any[] {
    return this.calls.filter(({ status = 500 }) => status < 300).map(({ body }) => body);
  }

  async up(): Promise<void> {
    await once(this.#server.listen(this.port, "127.0.0.1"), "listening");
  }

  /** Connections are refused until `up`. */
  down(): void {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  async #open(): Promise<void> {
    await this.up();
    this.port = (this.#server.address() as AddressInfo).port;
    // An idle connection keeps the port from being given to another program while the service is down.
    const near = connect(this.port, "127.0.0.1").on("error", () => {});
    const [far] = await once(this.#server, "connection");
    this.#server.on("connection", (socket) => {
      this.#sockets.add(socket.on("close", () => this.#sockets.delete(socket)));
      this.#http.emit("connection", socket);
    });
    onTestFinished(() => {
      this.down();
      near.destroy();
      far.destroy();
    });
  }
}

export interface Answer {
  status: number;
  headers: Headers;
  body: any;
}

/** Sends text or bytes as they are, and anything else as JSON. */
export async function post(url: string, body: unknown, headers: Record<string, string> = {}): Promise<Answer> {
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body),
  });
  return { status: response.status, headers: response.headers, body: parse(await response.text()) };
}
