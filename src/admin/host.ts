import { Watch } from "../engine/alerts/watch.ts";
import type { World } from "../engine/context.ts";
import type { Estate } from "../engine/estate.ts";
import { Hub, type HubOptions } from "../engine/hub.ts";
import type { Release } from "../engine/release.ts";
import { succeed } from "../engine/succession.ts";
import { residences } from "../residences.ts";
import type { Change } from "../store/store.ts";
import type { ListenAddress } from "../world/listen.ts";
import { inTurn } from "../world/turn.ts";

/** The one hub of a process, through all its releases. */
export class Host {
  /** It serves, and is not stopping. */
  ready = false;
  /** Raises alerts, once it is started. */
  readonly watch: Watch;
  readonly #estate: Estate;

  /** `also` is committed if, and only if, the release fits the store. */
  static async start(release: Release, world: World, options: HubOptions = {}, also: Change[] = []): Promise<Host> {
    return new Host(await Hub.start(release, { residences, ...world }, options, also));
  }

  private constructor(hub: Hub) {
    this.#estate = hub.context.estate;
    this.watch = new Watch(this.#estate, (work) => this.inTurn(work));
  }

  /** Replaced by each deploy, so it is not to be kept. */
  get hub(): Hub {
    return this.#estate.hub;
  }

  /** Where the flows listen. */
  get places(): string[] {
    return this.hub.places;
  }

  /** The URL of the port for routes, if any listens. */
  get routesUrl(): string | undefined {
    return /https?:\/\/[^/\s]+/.exec(this.places.join(" "))?.[0];
  }

  async serve(address: ListenAddress): Promise<void> {
    await this.hub.serve(address);
    this.ready = true;
  }

  /** See `Hub.stop`. */
  async stop(graceMs: number): Promise<void> {
    await this.watch.stop();
    await this.inTurn(() => this.hub.stop(graceMs));
  }

  /** Orders and deploys are carried out one at a time. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    return inTurn(this, work);
  }

  /** Puts another release to work, and commits `also` with that. If it throws, the old one runs on. Call it in turn. */
  async swap(release: Release, also: Change[]): Promise<void> {
    await succeed(this.hub, release, also);
    this.watch.notice();
  }
}
