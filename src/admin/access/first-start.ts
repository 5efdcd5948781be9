import { keepConsoleUrl } from "../../engine/alerts/incidents.ts";
import type { HubContext } from "../../engine/context.ts";
import { problemOf } from "../../message/errors.ts";
import { Accounts } from "./accounts.ts";
import { Links } from "./links.ts";
import type { LoginSettings } from "./settings.ts";
import { inTurn } from "./turn.ts";

/** Says where the console is, and with `setup` where its first admin is made, if nobody could log in. */
export async function openConsole(
  context: HubContext,
  adminUrl: string,
  { publicUrl, oidc }: LoginSettings,
): Promise<{ console: string; setup?: string }> {
  const { store, clock } = context;
  const url = publicUrl ?? adminUrl.replace(/\/\/(0\.0\.0\.0|\[::\]):/, "//localhost:");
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
