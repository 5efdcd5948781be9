import { listAlerts, testAlerts } from "../admin/alerts.ts";
import { officeIn } from "../admin/office.ts";
import type { AlertTest } from "../admin/shapes/alerts.ts";
import { ALERTS_FLOW } from "../engine/alerts/names.ts";
import { codeOf } from "../message/errors.ts";
import { openLog } from "./log.ts";
import { commandLogin, withOffice } from "./office.ts";
import { inWords, plural, print, table, type Common } from "./output.ts";
import { withHub } from "./with-hub.ts";

const HISTORY = { words: 10, json: 1000 };

export function list(options: Common): Promise<void> {
  return withOffice(options, async (office) => {
    const alerts = await listAlerts(office, options.json ? HISTORY.json : HISTORY.words);
    if (options.json) return print(JSON.stringify(alerts));
    const { rules, open, history, undelivered } = alerts;
    const parts = open.map(({ state, title, since, due, told, remedy }) => {
      const facts = [`since ${since}`, told.length > 0 && `told ${told.join(", ")}`, due && `to be told at ${due}`];
      return `${state}: ${title}\n  ${facts.filter(Boolean).join("; ")}\n  ${remedy}`;
    });
    if (parts.length === 0) parts.push("Nothing was wrong when a hub last looked.");
    if (rules === 0) parts.push("The project has no alert rules, so nobody is told.");
    for (const { to, waiting, suspended, code, error } of undelivered) {
      const remedy = `See: crossdock messages summary --flow ${ALERTS_FLOW}`;
      const what = `${plural(waiting + suspended, "alert")} could not be sent${to && ` to ${to}`}: ${error}`;
      parts.push(inWords({ code: code ?? undefined, error: what, remedy }));
    }
    if (history.length > 0)
      parts.push(table([["SENT", "STATE", "ALERT"], ...history.map(({ at, state, title }) => [at, state, title])]));
    print(parts.join("\n\n"));
  });
}

/** With no hub running, one is started that runs no flow but that of the alerts. */
async function send(options: Common): Promise<AlertTest> {
  let results: AlertTest = [];
  try {
    await withHub(
      options.project,
      { ...openLog({ ...options, logLevel: "error" }, false), flows: [] },
      async (host) => {
        await host.watch.stop();
        results = await testAlerts(officeIn(host, commandLogin()));
      },
    );
    return results;
  } catch (error) {
    if (codeOf(error) !== "store.locked") throw error;
    return withOffice(options, testAlerts);
  }
}

export async function test(options: Common): Promise<void> {
  const results = await send(options);
  if (results.some(({ state }) => state === "waiting" || state === "suspended")) process.exitCode = 2;
  if (options.json) return print(JSON.stringify(results));
  for (const { to, state, code, error } of results) {
    const why = state === "filtered" ? "its where is not true of a test" : error;
    print(inWords({ code: code ?? undefined, error: `${to}: ${state}${why ? `: ${why}` : ""}` }));
  }
}
