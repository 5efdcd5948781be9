import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { answer } from "../adapters/http/server.ts";

const TYPES: Record<string, string> = { js: "text/javascript", css: "text/css", svg: "image/svg+xml" };
const ASSET = /^\/assets\/([\w-]+\.(js|css|svg))$/;

function built(name: string): Promise<string> {
  return readFile(new URL(`./console/${name}`, import.meta.url), "utf8");
}

/** Serves the console. Its files hold nothing of the project, so they need no login. */
export async function serveConsole(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const path = request.url!.split("?")[0];
  const [, name, extension] = ASSET.exec(path) ?? [];
  const asset = name && (await built(`assets/${name}`).catch(() => undefined));
  if (asset !== undefined) {
    // Its name changes with its content.
    const kept = "public, max-age=31536000, immutable";
    return answer(response, 200, asset, ["content-type", `${TYPES[extension]}; charset=utf-8`, "cache-control", kept]);
  }
  if (request.method !== "GET" || (path !== "/" && !request.headers.accept?.includes("text/html")) || name) {
    const text = "This port serves the console, /api, /readyz and /metrics.\n";
    return answer(response, 404, text, ["content-type", "text/plain; charset=utf-8"]);
  }
  // The editor and the theme each add a style element.
  const nonce = randomBytes(16).toString("base64");
  const policy = [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self' data:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'none'",
  ];
  answer(response, 200, (await built("index.html")).replace("NONCE", nonce), [
    ...["content-type", "text/html; charset=utf-8", "cache-control", "no-store"],
    ...["content-security-policy", policy.join("; "), "referrer-policy", "no-referrer"],
    ...["cross-origin-resource-policy", "same-origin", "x-frame-options", "DENY"],
  ]);
}
