import type { Role } from "../../src/admin/access/rights.ts";
import type { Project, Serving } from "./cli.ts";

export const PASSWORD = "seven lorries at the gate";

export interface Answer {
  status: number;
  headers: Headers;
  text: string;
  /** Parsed, if it is JSON. */
  body: any;
}

/** Asks a hub's `/api`. Paths leave out that prefix. */
export class Client {
  readonly admin: string;
  /** Sent with each request. */
  readonly headers: Record<string, string>;
  /** Those that the hub has set, which are sent back as a browser would. */
  readonly cookies = new Map<string, string>();

  constructor({ admin }: Pick<Serving, "admin">, headers: Record<string, string> = { "crossdock-console": "1" }) {
    this.admin = admin;
    this.headers = headers;
  }

  async ask(method: string, path: string, body?: unknown, headers: Record<string, string> = {}): Promise<Answer> {
    const cookie = [...this.cookies].map((pair) => pair.join("=")).join("; ");
    const response = await fetch(`${this.admin}/api${path}`, {
      method,
      headers: { "content-type": "application/json", ...(cookie && { cookie }), ...this.headers, ...headers },
      body: JSON.stringify(body),
      redirect: "manual",
    });
    for (const line of response.headers.getSetCookie()) {
      const [name, value] = line.split(";")[0].split("=");
      this.cookies.set(name, value);
    }
    const text = await response.text();
    const isJson = /[/+]json\b/.test(response.headers.get("content-type") ?? "");
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
  }

  get = (path: string) => this.ask("GET", path);
  post = (path: string, body: unknown = {}) => this.ask("POST", path, body);
  put = (path: string, body: unknown = {}) => this.ask("PUT", path, body);
  delete = (path: string, body?: unknown) => this.ask("DELETE", path, body);
}

let tokens = 0;

/** A client with a new token of these roles; with none, of every right. */
export async function withToken(project: Project, hub: Pick<Serving, "admin">, ...roles: Role[]): Promise<Client> {
  const given = roles.join() || "admin,sensitive";
  const { token, error } = await project.json("tokens", "create", `token-${++tokens}`, "--role", given);
  if (!token) throw new Error(error);
  return new Client(hub, { authorization: `Bearer ${token}` });
}

/** Adds a user whose password is `PASSWORD`. */
export async function addUser(project: Project, name: string, ...roles: Role[]): Promise<void> {
  const { child, ended } = project.start(["users", "add", name, "--role", roles.join(), "--password-stdin"]);
  child.stdin!.end(PASSWORD);
  const { code, stderr } = await ended;
  if (code !== 0) throw new Error(stderr);
}

/** A client that is logged in by a cookie. */
export async function logIn(hub: Pick<Serving, "admin">, name: string, password = PASSWORD): Promise<Client> {
  const client = new Client(hub);
  const { status, text } = await client.post("/session", { name, password });
  if (status !== 200) throw new Error(text);
  return client;
}

/** Adds a user, with every right if no roles are given, and logs in. For a browser context's `addCookies`. */
export async function cookiesFor(project: Project, hub: Pick<Serving, "admin">, name = "admin", ...roles: Role[]) {
  await addUser(project, name, ...(roles.length > 0 ? roles : (["admin", "sensitive"] as const)));
  const { cookies } = await logIn(hub, name);
  const domain = new URL(hub.admin).hostname;
  return [...cookies].map(([name, value]) => ({ name, value, domain, path: "/api", httpOnly: true }));
}
