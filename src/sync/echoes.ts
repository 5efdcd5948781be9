import { exactText } from "../formats/json/write.ts";
import type { Fields } from "../message/message.ts";
import type { Id } from "./link.ts";
import { idText } from "./record.ts";

const KEPT_CHARS = 3 * 2 ** 20;

/**
 * The records that have just been created at a member, as exact JSON. Its capture will tell of each in the same words,
 * and that hint can then be dropped unread. Whatever is not here is compared with the ledger.
 */
export class Echoes {
  readonly #ids = new Map<string, string>();
  readonly #texts = new Map<string, string>();
  #chars = 0;

  /** Of a record that the ledger has as it is. */
  expect(id: Id, record: Fields): void {
    // They are not coming, or are too far behind.
    if (this.#chars > KEPT_CHARS) this.#clear();
    const name = idText(id);
    const text = exactText(record);
    this.#remove(name);
    this.#ids.set(text, name);
    this.#texts.set(name, text);
    this.#chars += text.length;
  }

  /** True, once, of one that is expected. */
  take(text: string): boolean {
    const name = this.#chars > 0 ? this.#ids.get(text) : undefined;
    if (name !== undefined) this.#remove(name);
    return name !== undefined;
  }

  /** Something else has been told or read of it, after which the same words would be a change back. */
  forget(id: Id): void {
    if (this.#chars > 0) this.#remove(idText(id));
  }

  #remove(name: string): void {
    const text = this.#texts.get(name);
    if (text === undefined) return;
    this.#texts.delete(name);
    this.#ids.delete(text);
    this.#chars -= text.length;
  }

  #clear(): void {
    this.#ids.clear();
    this.#texts.clear();
    this.#chars = 0;
  }
}
