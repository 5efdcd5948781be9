import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { join } from "node:path";
import { HubError, messageOf } from "../../message/errors.ts";
import type { Disk } from "../../world/disk.ts";
import { inTurn } from "../../world/turn.ts";

/**
 * A refresh token that its server may replace at each use. The newest lies in the hub's folder, sealed with a key made
 * from the project's own, which is not stored. So another token in the project starts afresh.
 */
export class RefreshToken {
  readonly #first: string;
  readonly #disk: Disk;
  readonly #folder: string;
  readonly #path: string;
  readonly #key: Buffer;
  #newest?: string;
  #saved?: string;

  constructor(first: string, disk: Disk, folder: string) {
    const derive = (purpose: string, bytes: number) => Buffer.from(hkdfSync("sha256", first, "", purpose, bytes));
    this.#first = first;
    this.#disk = disk;
    this.#folder = folder;
    this.#path = join(folder, `oauth2-${derive("name", 8).toString("hex")}`);
    this.#key = derive("key", 32);
  }

  /** One use at a time, since a second use of one token can end the grant. What replaces it is on disk on return. */
  use<T extends { refreshToken?: string }>(spend: (token: string) => Promise<T>): Promise<T> {
    return inTurn(this, async () => {
      this.#newest ??= this.#saved = await this.#load().catch(unkept);
      const result = await spend(this.#newest);
      this.#newest = result.refreshToken ?? this.#newest;
      if (this.#newest !== this.#saved) await this.#save(this.#newest).catch(unkept);
      return result;
    });
  }

  async #load(): Promise<string> {
    if (!this.#disk.stat(this.#path)) return this.#first;
    const file = this.#disk.open(this.#path, "read");
    const sealed = await file.read(0, file.stat().size).finally(() => file.close());
    const decipher = createDecipheriv("aes-256-gcm", this.#key, sealed.subarray(0, 12));
    decipher.setAuthTag(sealed.subarray(12, 28));
    return Buffer.concat([decipher.update(sealed.subarray(28)), decipher.final()]).toString();
  }

  async #save(token: string): Promise<void> {
    const nonce = randomBytes(12);
    const cipher = createCipheriv("aes-256-gcm", this.#key, nonce);
    const sealed = Buffer.concat([cipher.update(token), cipher.final()]);
    const draft = `${this.#path}.tmp`;
    this.#disk.remove(draft);
    const file = this.#disk.open(draft, "create");
    try {
      await file.append([nonce, cipher.getAuthTag(), sealed]);
      await file.sync();
    } finally {
      file.close();
    }
    this.#disk.rename(draft, this.#path);
    await this.#disk.syncFolder(this.#folder);
    this.#saved = token;
  }
}

function unkept(error: unknown): never {
  throw new HubError("oauth2.unkept", `the refresh token cannot be kept in the hub's folder: ${messageOf(error)}`, {
    remedy: "Check the disk. If the file is damaged, give the project a new refreshToken.",
  });
}
