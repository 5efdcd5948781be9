import type { ProcessHub } from "crossdock";

/** What starts an instance. */
export interface Start {
  n: number;
  /** The step that its service refuses, and the one whose undo it refuses, while it is picky. */
  refused?: string;
  stubborn?: string;
  /** It throws at its end. */
  fails?: boolean;
}

/** What an instance lets out: in each call, undo and note. The checker knows nothing else of it. */
export interface Utterance {
  /** The instance. */
  who: string;
  what: string;
  /** By step: the request whose answer it has had. */
  seen: Record<string, number>;
  now: number;
  /** The instance's own id, and chance. It must be the same in each attempt. */
  stamp: string;
  /** The signals or entries that it has taken. */
  took: number[];
  /** It has waited until then, in vain or asleep. */
  until?: number;
  undoable?: boolean;
  /** Of an undo. */
  answer?: number;
}

/** The steps of one instance, each of which tells all that the instance knows. */
export class Saga {
  readonly took: number[] = [];
  readonly #seen: Record<string, number> = {};
  readonly #hub: ProcessHub;
  readonly #who: string;
  readonly #start: Start;

  constructor(hub: ProcessHub, who: string, start: Start) {
    this.#hub = hub;
    this.#who = who;
    this.#start = start;
  }

  async call(flow: "erp" | "bank" | "till", what: string, undoable = true): Promise<void> {
    const { refused, stubborn } = this.#start;
    const body = { ...this.#say(what), undoable, mark: what === refused ? "refuse" : null };
    const undoing = () => ({ ...this.#say(what), mark: what === stubborn ? "refuse" : null });
    // With a plain name, the undo gets the call's own body.
    const undo = !undoable
      ? undefined
      : flow === "bank" && what !== stubborn
        ? "undo"
        : { flow: "undo", body: undoing };
    const answer = await this.#hub.call(flow, body, { undo });
    this.#seen[what] = answer.request;
  }

  note(what: string, until?: number): Promise<void> {
    return this.#hub.publish("notes", { ...this.#say(what), until });
  }

  /** Notes how the work ended. */
  async run(work: () => Promise<void>): Promise<void> {
    try {
      await work();
      if (this.#start.fails) throw new Error("it was to fail");
    } catch (error) {
      await this.note("failed");
      throw error;
    }
    await this.note("end");
  }

  #say(what: string): Utterance {
    const stamp = `${this.#hub.id} ${Math.random()} ${crypto.randomUUID()}`;
    return { who: this.#who, what, seen: { ...this.#seen }, now: Date.now(), stamp, took: [...this.took] };
  }
}
