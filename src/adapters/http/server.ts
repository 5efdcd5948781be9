import { STATUS_CODES, type IncomingMessage, type ServerResponse } from "node:http";
import type { Problem } from "../../message/errors.ts";

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  params: Record<string, string | undefined>;
  query: Record<string, string | string[]>;
}

// How long a refused sender may go on sending. To hang up on it at once would often lose it the answer.
const LINGER_MS = 2000;

export function answer(response: ServerResponse, status: number, body: string | Buffer, headers: string[]): void {
  headers.push("content-length", String(Buffer.byteLength(body)));
  response.writeHead(status, headers).end(body);
}

/** Answers with `application/problem+json`. */
export function refuse(
  { request, response }: Pick<Exchange, "request" | "response">,
  status: number,
  { code, error, ...rest }: Problem & { field?: string; line?: number; id?: string },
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
