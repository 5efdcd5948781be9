import { HubError, quote } from "../../message/errors.ts";
import { fill } from "../template.ts";
import { credentialsIn } from "./credentials.ts";

type HeaderSet = Record<string, string> | undefined;

/** The path and headers of one request. */
export interface Place {
  path: string;
  headers: Record<string, string>;
}

/** Where an endpoint's requests go: a URL, or a path on a system, with `{{ }}` in its path and headers. */
export class Target {
  readonly origin: string;
  /** The user and password in the URL. */
  readonly login?: { user: string; password: string };
  readonly #path: string;
  readonly #headers: [string, string][];
  /** If it has no `{{ }}`. */
  readonly #fixed?: Place;

  /** Of two headers with one name, the later wins. */
  constructor(url: string, systemUrl: string | undefined, headers: HeaderSet[]) {
    const [, authority, path] = systemUrl ? [url, systemUrl, url] : /^([^/]*\/\/[^/?]*)(.*)$/s.exec(url)!;
    const base = new URL(authority);
    const query = base.search && (path.includes("?") ? "&" : "?") + base.search.slice(1);
    this.origin = base.origin;
    if (base.username) {
      this.login = { user: decodeURIComponent(base.username), password: decodeURIComponent(base.password) };
    }
    this.#path = (path === "/" ? base.pathname : base.pathname.replace(/\/$/, "") + path.replace(/^\/?/, "/")) + query;
    const named = headers.flatMap((set) => Object.entries(set ?? {}));
    this.#headers = [...new Map(named.map(([name, value]) => [name.toLowerCase(), value]))];
    if (![this.#path, ...this.#headers.flat()].some((text) => text.includes("{{"))) this.#fixed = this.place({});
  }

  /** Those that every request has in its query and headers. */
  get credentials(): string[] {
    return credentialsIn(this.#path, this.#headers);
  }

  /** Throws `http.bad_value` for a value that could not stay a value. */
  place(values: Record<string, string>): Place {
    if (this.#fixed) return this.#fixed;
    const inPath = (expression: string, offset: number) => {
      const value = values[expression];
      // Servers resolve dot segments even when they are escaped, and an empty one names the collection.
      if (/^\.{0,2}$/.test(value) && !this.#path.slice(0, offset).includes("?")) {
        throw new HubError("http.bad_value", `{{ ${expression} }} is ${quote(value)}, which cannot be part of a path`);
      }
      return encodeURIComponent(Buffer.from(value).toString());
    };
    const inHeader = (expression: string) => {
      // oxlint-disable-next-line no-control-regex
      if (!/[\u0000-\u0008\u000a-\u001f\u007f]/.test(values[expression])) return values[expression];
      throw new HubError(
        "http.bad_value",
        `{{ ${expression} }} holds a line break or control character, which a header cannot`,
      );
    };
    const headers: Record<string, string> = {};
    for (const [name, value] of this.#headers) headers[name] = asBytes(fill(value, inHeader));
    return { path: fill(this.#path, inPath).replace(/[^\x21-\x7e]+/g, encodeURIComponent), headers };
  }
}

/** Header values travel as bytes, so text goes as UTF-8. */
function asBytes(text: string): string {
  return /[^\0-\x7f]/.test(text) ? Buffer.from(text).toString("latin1") : text;
}
