import { unescape } from "node:querystring";
import { HubError, quote } from "../../message/errors.ts";
import { setField } from "../../message/message.ts";

const LINK = /<([^<>]*)>((?:\s*;\s*[^\s;,=]+(?:\s*=\s*(?:"(?:[^"\\]|\\.)*"|[^\s;,"]*))?)*)/g;
const PARAMETER = /;\s*([^\s;,=]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s;,"]*)))?/g;

/** The URLs of a `Link` header (RFC 8288), by `rel`. */
export function parseLinks(header: string): Record<string, string> {
  const links: Record<string, string> = {};
  for (const [, url, parameters] of header.matchAll(LINK)) {
    const rel = [...parameters.matchAll(PARAMETER)].find(([, name]) => name.toLowerCase() === "rel");
    for (const name of (rel?.[2] ?? rel?.[3] ?? "").toLowerCase().match(/\S+/g) ?? []) {
      if (!Object.hasOwn(links, name)) setField(links, name, url);
    }
  }
  return links;
}

function split(path: string): [pathname: string, pairs: string[]] {
  const [, pathname, query = ""] = /^([^?]*)(?:\?(.*))?$/s.exec(path)!;
  return [pathname, query.split("&").filter(Boolean)];
}

function join(pathname: string, pairs: string[]): string {
  return pairs.length > 0 ? `${pathname}?${pairs.join("&")}` : pathname;
}

const nameOf = (pair: string) => [...new URLSearchParams(pair).keys()][0];

/** Sets one query parameter, and leaves the others as they are spelled. */
export function withParameter(path: string, name: string, value: string): string {
  const [pathname, pairs] = split(path);
  const pair = [name, value].map((text) => encodeURIComponent(Buffer.from(text).toString())).join("=");
  return join(pathname, [...pairs.filter((other) => nameOf(other) !== name), pair]);
}

/** The path that a link on the page at `from` leads to. `what` names the link in errors. */
export function follow(link: string, origin: string, from: string, what: string): string {
  const url = URL.canParse(link, origin + from) ? new URL(link, origin + from) : undefined;
  if (!url) throw new HubError("http.bad_next", `${what} is not a URL: ${quote(link)}`);
  if (url.origin !== origin) {
    throw new HubError(
      "http.other_origin",
      `${what} leads from ${origin} to ${url.protocol}//${url.host}, and is not followed`,
      {
        remedy: "If the service has moved, give its new URL. If its links name it wrongly, make page.next give a path.",
      },
    );
  }
  // A credential that was echoed into the link has been hidden. It is that of this page, or else travels in a header.
  const pairs = split(url.search)[1].flatMap((pair) =>
    pair.endsWith("=[secret]") ? split(from)[1].filter((own) => nameOf(own) === nameOf(pair)) : pair,
  );
  return join(url.pathname, pairs);
}

function decoded(text: string): string {
  return unescape(text.replaceAll("+", " "));
}

/** Keeps secrets out of a stored path: each segment or value that the project itself gave is stored by name. */
export class PathStore {
  /** As they are spelled in a URL, by name. */
  readonly #parts = new Map<string, string>();
  readonly #names = new Map<string, string>();

  /** `path` is the project's own, and `values` are what else it sends, by name. */
  constructor(path: string, values: Record<string, string | undefined>) {
    const [pathname, pairs] = split(path);
    const parts = [
      ...Object.entries(values).map(([name, value = ""]) => [name, encodeURIComponent(value.replace(/^\w+ +/, ""))]),
      ...pairs.map((pair) => [`?${pair.split("=")[0]}`, pair.replace(/^[^=]*=?/, "")]),
      ...pathname.split("/").map((segment, at) => [`/${at}`, segment]),
    ];
    for (const [name, text] of parts.filter(([, text]) => text.length >= 4)) {
      this.#parts.set(name, text);
      this.#names.set(decoded(text), name);
    }
  }

  /** No path holds a space, so spaces mark a name. */
  fold(path: string): string {
    const named = (text: string) => (this.#names.has(decoded(text)) ? ` ${this.#names.get(decoded(text))} ` : text);
    const [pathname, pairs] = split(path);
    return join(
      pathname.split("/").map(named).join("/"),
      pairs.map((pair) => pair.replace(/(?<==).*/, named)),
    );
  }

  /** Undefined if the project no longer has a part of it. */
  unfold(folded: string): string | undefined {
    const pieces = folded.split(" ").map((piece, at) => (at % 2 ? this.#parts.get(piece) : piece));
    return pieces.includes(undefined) ? undefined : pieces.join("");
  }
}
