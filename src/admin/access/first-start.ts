import { keepConsoleUrl } from "../../engine/alerts/incidents.ts";
import type { HubContext, LogEntry } from "../../engine/context.ts";
import { problemOf } from "../../message/errors.ts";
import { isLoopback } from "../../world/listen.ts";
import { Accounts } from "./accounts.ts";
import { Links } from "./links.ts";
import type { LoginSettings } from "./settings.ts";
import { inTurn } from "../../world/turn.ts";

const IN_THE_CLEAR: LogEntry = {
  level: "warn",
  message: "",
  code: "serve.no_tls",
  error: "the admin port is open to the network without TLS, so passwords and tokens can be read on the way",
  remedy: "Give --tls-cert and --tls-key, or put it behind a proxy and give its https address as --public-url.",
};

function hostOf(url: string): string {
  return new URL(url).hostname.replace(/[[\]]/g, "");
}

/** Says where the console is, and with `setup` where its first admin is made, if nobody could log in. */
export async function openConsole(
  context: HubContext,
  adminUrl: string,
  { publicUrl, oidc }: LoginSettings,
): Promise<{ console: string; setup?: string }> {
  const { store, clock } = context;
  const url = publicUrl ?? adminUrl.replace(/\/\/(0\.0\.0\.0|\[::\]):/, "//localhost:");
  if (![url, adminUrl].some((one) => one.startsWith("https:")) && !isLoopback(hostOf(adminUrl)))
    context.log(IN_THE_CLEAR);
  const [nobody] = await Promise.all([new Accounts(store).areNone(), keepConsoleUrl(store, url)]);
  if (oidc || !nobody) return { console: url };
  const first = new Links(store).make(url, clock.now());
  // The start does not wait for the disk. Whoever uses the link does, by taking a turn.
  inTurn(store, () => store.commit([first.change])).catch((error) =>
    context.log({
      level: "warn",
      message: "the link for the first admin will not work",
      ...problemOf(error, "store.failed"),
    }),
  );
  return { console: url, setup: first.link };
}
