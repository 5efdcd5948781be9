import type { HubContext } from "../../engine/context.ts";
import { HubError, problemOf } from "../../message/errors.ts";
import type { Link } from "../../sync/link.ts";
import { openLink } from "../../sync/open-link.ts";
import type { Member, Sync } from "../../sync/sync.ts";

/** Links of an operator's own, so that to read a member holds up no work of the sync. */
export class Links {
  readonly #hub: HubContext;
  readonly #sync: Sync;
  readonly #open = new Map<Member, Link>();

  constructor(hub: HubContext, sync: Sync) {
    this.#hub = hub;
    this.#sync = sync;
  }

  /** An error names the member. */
  async use(member: Member, work: (link: Link) => Promise<void>): Promise<void> {
    try {
      if (!this.#open.has(member)) this.#open.set(member, await openLink(this.#hub, this.#sync.plan, member.plan));
      await work(this.#open.get(member)!);
    } catch (cause) {
      const { code, error, remedy } = this.#hub.redactor.problem(problemOf(cause, "hub.failed"));
      if (code.startsWith("store.")) throw cause;
      throw new HubError(code, `${member.name} cannot be read: ${error}`, { remedy, cause });
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled(Array.from(this.#open.values(), (link) => link.close()));
  }
}
