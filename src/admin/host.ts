import type { World } from "../engine/context.ts";
import { Hub, type HubOptions } from "../engine/hub.ts";
import type { Release } from "../engine/release.ts";
import type { Change } from "../store/store.ts";
import type { ListenAddress } from "../world/listen.ts";

/** The one hub of a process, through all its releases. */
export class Host {
  /** Replaced by each deploy, so it is not to be kept. */
  hub: Hub;
  /** It serves, and is not stopping. */
  ready = false;
  /** Where the flows listen. */
  places: string[] = [];
  readonly #world: World;
  readonly #options: HubOptions;
  #address?: ListenAddress;
  #turn: Promise<unknown> = Promise.resolve();

  /** `also` is committed if, and only if, the release fits the store. */
  static async start(release: Release, world: World, options: HubOptions = {}, also: Change[] = []): Promise<Host> {
    return new Host(await Hub.start(release, world, options, also), world, options);
  }

  private constructor(hub: Hub, world: World, options: HubOptions) {
    this.hub = hub;
    this.#world = world;
    this.#options = options;
  }

  /** The URL of the port for routes, if any listens. */
  get routesUrl(): string | undefined {
    return /https?:\/\/[^/\s]+/.exec(this.places.join(" "))?.[0];
  }

  async serve(address: ListenAddress): Promise<void> {
    this.#address = address;
    this.places = await this.hub.serve(address);
    this.ready = true;
  }

  /** Orders and deploys are carried out one at a time. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  /** Puts another release to work, and commits `also` with that. If it throws, the old one runs on. Call it in turn. */
  async swap(release: Release, also: Change[]): Promise<void> {
    const old = this.hub.context.release;
    await this.hub.stop(0);
    try {
      this.hub = await Hub.start(release, this.#world, this.#options, also);
    } catch (error) {
      this.hub = await Hub.start(old, this.#world, this.#options);
      throw error;
    } finally {
      const port = Number(new URL(this.routesUrl ?? "http://none").port) || this.#address?.port;
      if (this.#address) await this.serve({ ...this.#address, port: port! });
    }
  }
}
