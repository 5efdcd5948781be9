import { refuse, type Exchange } from "../../adapters/http/server.ts";
import { HubError, problemOf } from "../../message/errors.ts";
import type { Redactor } from "../../message/redactor.ts";
import { TooMany } from "../access/attempts.ts";
import type { Login, Right } from "../access/rights.ts";

const STATUSES: [code: RegExp, status: number][] = [
  [/^auth\.refused$/, 401],
  [/^auth\.too_many$/, 429],
  [/^auth\./, 403],
  [/\.unknown$|^http\.no_route$/, 404],
  [/\.(exists|conflict|last_admin)$|^release\./, 409],
  [/^limit\./, 413],
  [/^http\.wrong_type$/, 415],
  [/^project\./, 422],
  [/^(store|hub)\./, 503],
];

export function need({ rights }: Login, needs: Right[]): void {
  const lacking = needs.find((right) => !rights[right]);
  if (!lacking) return;
  throw new HubError("auth.forbidden", `that needs the right "${lacking}", which this login lacks`, {
    remedy: "Ask an administrator for it.",
  });
}

/** Answers an operator's request with what went wrong, and with a project's faults if that was it. */
export function refuseOperator(exchange: Exchange, error: unknown, redactor: Redactor): void {
  // The end of a download that breaks off must not look like its end.
  if (exchange.response.headersSent) return void exchange.response.destroy();
  const problem = {
    ...redactor.problem(problemOf(error, "hub.failed")),
    faults: (error as { faults?: unknown }).faults,
  };
  const status = error instanceof HubError ? (STATUSES.find(([code]) => code.test(error.code))?.[1] ?? 400) : 500;
  if (error instanceof TooMany) exchange.response.setHeader("retry-after", error.seconds);
  refuse(exchange, status, problem, status === 401 ? ["www-authenticate", 'Bearer realm="crossdock"'] : []);
}
