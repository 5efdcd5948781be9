import type { Hash } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { CHUNK_BYTES } from "../../formats/format.ts";
import { codeOf, HubError } from "../../message/errors.ts";
import { limitError, type Limits } from "../../message/limits.ts";
import type { Staged } from "../adapter.ts";
import { REFUSED, type Caller } from "./auth.ts";

export const SILENCE_MS = 60_000;

export const EMPTY = new HubError("http.empty", "the body is empty");

/** Reads a request's body, whole or as a stream. It counts it, hashes it and checks its signature on the way. */
export class Body {
  /** The bytes read so far. */
  size = 0;
  readonly #request: IncomingMessage;
  /** What it says of itself. */
  readonly #length: number;
  readonly #limits: Limits;
  readonly #hash?: Hash;
  readonly #signature: Caller["signature"];

  constructor(request: IncomingMessage, limits: Limits, hash: Hash | undefined, signature: Caller["signature"]) {
    this.#request = request;
    this.#length = Number(request.headers["content-length"] ?? 0);
    this.#limits = limits;
    this.#hash = hash;
    this.#signature = signature;
  }

  /** Whether it is known to fit in memory. */
  get small(): boolean {
    return !this.#request.headers["transfer-encoding"] && this.#length <= CHUNK_BYTES;
  }

  /** For one that is `small`. */
  whole(): Promise<Buffer> {
    const request = this.#request;
    return new Promise((resolve, reject) => {
      const pieces: Buffer[] = [];
      const take = (bytes: Buffer) => {
        pieces.push(this.#seen(bytes));
        if (this.size < this.#length) return;
        if (this.#signature?.matches() === false) reject(REFUSED);
        else resolve(pieces.length === 1 ? bytes : Buffer.concat(pieces));
      };
      if (request.destroyed) reject(new Error("the request was cut off"));
      else if (this.#length === 0) take(Buffer.alloc(0));
      else request.on("data", take).on("error", reject);
    });
  }

  /** Throws if it says of itself that `record` will refuse it. */
  mustFitRecord(size = this.#length): void {
    if (size > this.#limits.body) throw limitError("body", this.#limits);
    if (size > this.#limits.record) throw limitError("record", this.#limits);
  }

  /** All of it, however it is sent, if it is within `limits.record`. */
  record(): Promise<Buffer> {
    return this.small ? this.whole() : this.#gathered();
  }

  async #gathered(): Promise<Buffer> {
    const pieces: Buffer[] = [];
    for await (const bytes of this.stream()) {
      this.mustFitRecord(this.size);
      pieces.push(bytes);
    }
    if (this.#signature?.matches() === false) throw REFUSED;
    return Buffer.concat(pieces);
  }

  /** What is left of it. Whatever is made of that must pass `verified`. */
  async *stream(): AsyncGenerator<Buffer> {
    this.#request.setTimeout(SILENCE_MS);
    // The connection must outlive a refusal, to carry the answer.
    for await (const bytes of this.#request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      if (this.size + bytes.length > this.#limits.body) throw limitError("body", this.#limits);
      yield this.#seen(bytes);
    }
    this.#request.setTimeout(0);
  }

  /** The outcome of staging the stream, good or bad, but only for a caller whose signature matches. */
  async verified(staging: Promise<Staged>): Promise<Staged> {
    if (!this.#signature) return staging;
    const staged = await staging.catch(async (error) => {
      if (/^store\.|^limit\.body$/.test(codeOf(error) ?? "")) throw error;
      for await (const _ of this.stream());
    });
    if (this.#signature.matches()) return staging;
    staged?.discard();
    throw REFUSED;
  }

  #seen(bytes: Buffer): Buffer {
    this.size += bytes.length;
    this.#hash?.update(bytes);
    this.#signature?.hmac.update(bytes);
    return bytes;
  }
}
