import type { Writable } from "node:stream";

// How much may wait for the reader. The last part is kept for warnings and errors.
const WAITING_MAX = 8 * 2 ** 20;
const RESERVE = 2 ** 20;

/** Writes lines to a reader that may be slow or gone, and drops those for which there is no room. */
export class LogStream {
  readonly #write: Writable["write"];
  readonly #notice: (dropped: number) => string;
  /** While the reader is behind, lines are joined here, which takes far less memory than a write for each. */
  #waiting = "";
  #behind = false;
  #dropped = 0;

  /** `write` is the stream's own. `notice` makes the line that tells of a gap. */
  constructor(stream: Writable, write: Writable["write"], notice: (dropped: number) => string) {
    this.#write = write;
    this.#notice = notice;
    stream.on("error", () => {}).on("drain", () => this.#catchUp());
  }

  write(line: string, urgent: boolean): void {
    if (!this.#behind) this.#behind = !this.#write(line);
    else if (this.#waiting.length + line.length <= WAITING_MAX - (urgent ? 0 : RESERVE)) this.#waiting += line;
    else this.#dropped++;
  }

  /** Resolves once the reader has all of it, or is gone. */
  flush(): Promise<void> {
    this.#catchUp();
    return new Promise((resolve) => this.#write("", () => resolve()));
  }

  #catchUp(): void {
    const text = this.#waiting + (this.#dropped > 0 ? this.#notice(this.#dropped) : "");
    this.#waiting = "";
    this.#dropped = 0;
    this.#behind = text !== "" && !this.#write(text);
  }
}
