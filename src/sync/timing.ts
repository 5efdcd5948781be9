import type { Source } from "../adapters/adapter.ts";
import type { HubContext } from "../engine/context.ts";
import { Backlog, nap } from "./backlog.ts";

const WAIT_MS = 10_000;

type Times = Map<string, { at: number }>;

/**
 * When a member's records were last changed. Each of its tables is captured by a flow of its own, and whichever is
 * heard first has the whole record read. So it must know the times that the others are about to tell.
 */
export class Timing {
  readonly #hub: HubContext;
  readonly #flows: string[];
  /** By flow, those that it is hearing of. */
  readonly #heard = new Map<string, Times>();
  #catchingUp = 0;

  constructor(hub: HubContext, flows: string[]) {
    this.#hub = hub;
    this.#flows = flows;
  }

  /** One of its captures, whose catching up is waited for. */
  watch(source: Source): Source {
    let polled = false;
    return {
      get pollMs() {
        return source.pollMs;
      },
      poll: async (occasion) => {
        const count = Number(occasion !== undefined || !polled);
        polled = true;
        this.#catchingUp += count;
        try {
          return await source.poll!(occasion);
        } finally {
          this.#catchingUp -= count;
        }
      },
      close: async () => source.close?.(),
    };
  }

  /** Gives each subject the latest time that any flow has for it, and then does the work. */
  async hearing<T>(flow: string, subjects: Times, work: () => Promise<T>): Promise<T> {
    const hub = this.#hub;
    this.#heard.set(flow, subjects);
    try {
      for (const until = hub.clock.now() + WAIT_MS; this.#flows.length > 1 && hub.clock.now() < until; await nap(hub)) {
        const others = this.#flows.filter((other) => !this.#heard.has(other));
        if (this.#catchingUp === 0 && (await (await Backlog.of(hub, others)).state()) !== "moving") break;
      }
      for (const times of this.#heard.values())
        for (const [name, subject] of subjects) subject.at = Math.max(subject.at, times.get(name)?.at ?? 0);
      return await work();
    } finally {
      this.#heard.delete(flow);
    }
  }
}
