import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import type { Inode, SimulatedDisk } from "./disk.ts";
import type { Request } from "./network.ts";

export interface Item {
  /** Rises in the order in which items are given to the hub. */
  n: number;
  k: string | null;
  mark: string | null;
  qty: number;
}

export interface Given extends Item {
  flow: string;
  /** `maybe`: its sender got no answer, or an operator gave it up. `never`: it was filtered, or its file was broken. */
  owed: "yes" | "maybe" | "never";
}

/** What was given to the hub, to be held against what came out. */
export class Ledger {
  readonly given: Given[] = [];
  /** The files that consumers have taken away, by folder. */
  readonly taken: Record<string, Inode[]> = {};

  foreignLines = 0;

  check(disk: SimulatedDisk, requests: Record<string, Request[]>): void {
    const contents = (folder: string) =>
      [
        ...(this.taken[folder] ?? []),
        ...disk.files(`/p/out/${folder}`).flatMap((path) => (path.includes("/.") ? [] : disk.names.get(path)!)),
      ]
        .sort((a, b) => disk.appeared.get(a)! - disk.appeared.get(b)!)
        .map(({ data }) => data);
    const lines = (data: Buffer) => {
      assert.ok(data.length === 0 || data.at(-1) === 10, `a file ends in a torn record: ${data.toString()}`);
      return data.toString().split("\n").slice(0, -1);
    };
    const numbers = (texts: string[]) => texts.flatMap((text) => [JSON.parse(text)].flat().map(({ n }) => n as number));

    const shared = numbers(
      contents("lines")
        .flatMap(lines)
        .filter((line) => line !== FOREIGN_LINE),
    );
    for (const flow of ["single", "live"])
      this.#once(
        flow,
        "lines",
        shared.filter((n) => this.given[n].flow === flow),
      );
    assert.equal(
      contents("lines").flatMap(lines).length - shared.length,
      this.foreignLines,
      "another program's line was lost",
    );
    this.#once(
      "live",
      "packed",
      numbers(contents("packed").flatMap((data) => (data.length > 0 ? lines(gunzipSync(data)) : []))),
    );
    this.#once("fan", "documents", numbers(contents("documents").map(String)));
    this.#once("fan", "batches", numbers(contents("batches").map(String)));
    const shards = contents("shards").flatMap((data) => {
      const [header = "n,k,mark,qty", ...rows] = lines(data).map((line) => line.trim());
      assert.equal(header, "n,k,mark,qty");
      return rows.map((row) => Number(/^(\d+),\w*,\w*,1$/.exec(row)![1]));
    });
    this.#once("fan", "shards", shards, ({ k, n }) => k && `${k}${n % 2}`);

    const taken = (host: string) => numbers((requests[host] ?? []).flatMap(({ taken, text }) => (taken ? text : [])));
    this.#once("fan", "once", taken("once"));
    this.#atLeastOnce("fan", "many", taken("many"), ({ k }) => k);
    this.#atLeastOnce("live", "ordered", taken("ordered"), () => "all");
    for (const [host, all] of Object.entries(requests)) {
      const first = new Map<number, Request>();
      for (const request of all) {
        const { n } = JSON.parse(request.text);
        if (!first.has(n)) first.set(n, request);
        assert.equal(request.key, first.get(n)!.key, `${host} got item ${n} with another Idempotency-Key`);
        assert.equal(request.text, first.get(n)!.text, `${host} got item ${n} with another body`);
      }
      assert.equal(
        new Set(all.map(({ key }) => key)).size,
        first.size,
        `${host} got two items with one Idempotency-Key`,
      );
    }
  }

  #once(flow: string, name: string, arrived: number[], keyOf = ({ k }: Given) => k): void {
    const doubled = arrived.find((n, at) => arrived.indexOf(n) !== at);
    assert.equal(doubled, undefined, `doubled: ${name} got item ${doubled} twice`);
    this.#atLeastOnce(flow, name, arrived, keyOf);
  }

  #atLeastOnce(flow: string, name: string, arrived: number[], keyOf: (item: Given) => string | null): void {
    for (const { n, owed } of this.given.filter((item) => item.flow === flow)) {
      assert.ok(owed !== "yes" || arrived.includes(n), `lost: ${name} never got item ${n} of ${flow}`);
      assert.ok(owed !== "never" || !arrived.includes(n), `${name} got item ${n}, which it should not have`);
    }
    const latest = new Map<string, number>();
    for (const n of arrived) {
      const key = keyOf(this.given[n]);
      if (key === null) continue;
      assert.ok(n >= (latest.get(key) ?? 0), `reordered: ${name} got item ${n} after ${latest.get(key)}`);
      latest.set(key, n);
    }
  }
}

export const FOREIGN_LINE = '{"from":"another program"}';
