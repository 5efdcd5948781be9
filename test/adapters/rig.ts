import { mkdirSync } from "node:fs";
import { onTestFinished } from "vitest";
import { Inspector } from "../../src/admin/inspector.ts";
import { list, type Row } from "../../src/admin/list.ts";
import { Hub } from "../../src/engine/hub.ts";
import { HubError } from "../../src/message/errors.ts";
import { loadProject } from "../../src/project/load.ts";
import { serveCalls, storeOf } from "../../src/store/sqlite/database.ts";
import { openDatabase } from "../../src/store/sqlite/open.ts";
import type { Change } from "../../src/store/store.ts";
import { realClock } from "../../src/world/clock.ts";
import { realDisk } from "../../src/world/disk.ts";
import { realNetwork } from "../../src/world/network.ts";
import type { Project } from "../support/cli.ts";

/** A real hub in this process, on a store whose commits can be made to fail. */
export class Rig {
  /** `fail`: the commit is refused. `lose`: it is made, but the hub hears that it failed. */
  fault?: (changes: Change[]) => "fail" | "lose" | undefined;
  faults = 0;
  hub!: Hub;
  /** Where its sources listen. */
  places: string[] = [];
  readonly #project: Project;
  readonly #call = serveCalls(openDatabase(":memory:"));
  readonly store = storeOf((method, args) => {
    const fault = method === "commit" ? this.fault?.(args[0] as Change[]) : undefined;
    const value = fault === "fail" ? undefined : this.#call(method, args);
    if (!fault) return value;
    this.faults++;
    throw new HubError("store.full", "the store's disk is full");
  });

  constructor(project: Project) {
    this.#project = project;
    onTestFinished(() => this.hub?.stop(0));
  }

  /** Stops the hub, if one is running, and starts another that remembers nothing but what the store holds. */
  async start(): Promise<void> {
    await this.hub?.stop(0);
    this.fault = undefined;
    const { release } = await loadProject(this.#project.root);
    const dataFolder = this.#project.path(".crossdock");
    mkdirSync(dataFolder, { recursive: true });
    const world = { store: this.store, clock: realClock, disk: realDisk, network: realNetwork, dataFolder, log() {} };
    this.hub = await Hub.start(release, world);
    this.places = await this.hub.serve({ host: "127.0.0.1", port: 0 });
  }

  async messages(): Promise<Row[]> {
    const rows: Row[] = [];
    for await (const some of list(new Inspector(this.store, async () => undefined), {})) rows.push(...some);
    return rows;
  }

  async states(): Promise<string> {
    return (await this.messages()).map(({ state }) => state).join();
  }
}
