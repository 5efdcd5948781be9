import { keepPreviousData, QueryClient, useQuery } from "@tanstack/react-query";
import { noteHubTime } from "./hub-time.ts";
import { untilLoggedIn } from "./lapse.ts";

/** What the hub answered a request that it did not carry out. */
export class Refusal extends Error {
  readonly status: number;
  readonly code: string;
  readonly remedy?: string;
  readonly faults?: unknown;

  constructor(status: number, problem: { code: string; detail: string; remedy?: string; faults?: unknown }) {
    super(problem.detail);
    this.status = status;
    this.code = problem.code;
    this.remedy = problem.remedy;
    this.faults = problem.faults;
  }
}

/** The hub has given no answer at all. */
export class Silence extends Error {}

// A hub that hangs must not look like one at which nothing changes.
const READ_MS = 30_000;

// A hub on this machine answers without a network, and no order may be put off until there is one.
export const queries = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

export type Query = Record<string, string | number | boolean | null | undefined>;

/** A path with a query, which leaves out what is empty. */
export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => ((value ?? "") === "" ? [] : [[name, String(value)]]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}

export async function ask<T>(method: string, path: string, body?: unknown, signal?: AbortSignal): Promise<T> {
  const response = await fetch(`/api${path}`, {
    method,
    // A page of another site cannot send a header of its own choosing.
    headers: { "content-type": "application/json", "crossdock-console": "1" },
    body: JSON.stringify(body),
    signal: method === "GET" ? AbortSignal.any([AbortSignal.timeout(READ_MS), ...(signal ? [signal] : [])]) : signal,
  }).catch((cause: unknown) => {
    throw signal?.aborted ? cause : new Silence("The hub cannot be reached", { cause });
  });
  noteHubTime(response.headers.get("date"));
  if (response.status === 401 && `${method} ${path}` !== "POST /session") {
    const loggedIn = untilLoggedIn();
    // A read waits for the login. A change is not made later than it was asked for.
    if (method === "GET") return loggedIn.then(() => ask(method, path, body, signal));
    throw new Refusal(401, {
      code: "auth.refused",
      detail: "your session had ended, so nothing was done",
      remedy: "Try again.",
    });
  }
  if (!response.headers.get("content-type")?.includes("json"))
    throw new Silence(`The hub cannot be reached: something in front of it answered ${response.status}`);
  if (!response.ok) throw new Refusal(response.status, await response.json());
  return (await response.json()) as T;
}

/** Makes a change, after which all that is on the screen is asked for again. */
export function change<T>(method: string, path: string, body: unknown = {}): Promise<T> {
  return ask<T>(method, path, body).finally(() => void queries.invalidateQueries());
}

/** Reads from the hub; with `everyMs`, again and again while the page is visible. */
export function useApi<T>(path: string, query?: Query, everyMs?: number) {
  return useQuery({
    queryKey: [path, query],
    queryFn: ({ signal }) => ask<T>("GET", withQuery(path, query), undefined, signal),
    refetchInterval: everyMs,
    placeholderData: (before, asked) => (asked?.queryKey[0] === path ? keepPreviousData(before) : undefined),
  });
}
