/** Counts the work that has passed, and can hold back more for a moment. */
export class Gate {
  #inside = 0;
  #waiting?: (() => void)[];
  #watchers: (() => void)[] = [];

  async pass<T>(work: () => Promise<T>): Promise<T> {
    while (!this.enter()) await this.opened();
    try {
      return await work();
    } finally {
      this.leave();
    }
  }

  /** False while it is shut. Whoever has entered must `leave`. */
  enter(): boolean {
    if (!this.#waiting) this.#inside++;
    return !this.#waiting;
  }

  leave(): void {
    if (--this.#inside === 0 && this.#watchers.length > 0) for (const resolve of this.#watchers.splice(0)) resolve();
  }

  /** For one who could not enter. */
  opened(): Promise<void> {
    return new Promise((resolve) => this.#waiting!.push(resolve));
  }

  /** Resolves once nothing is inside. */
  async empty(): Promise<void> {
    if (this.#inside > 0) await new Promise<void>((resolve) => this.#watchers.push(resolve));
  }

  shut(): Promise<void> {
    this.#waiting ??= [];
    return this.empty();
  }

  /** Those who wait go on in the order in which they came. */
  open(): void {
    const waiting = this.#waiting ?? [];
    this.#waiting = undefined;
    for (const resolve of waiting) resolve();
  }
}
