import { notifyFailure } from "../../../shared/notify.ts";
import type { Draft } from "./draft.ts";

const UNDO_MAX = 100;

/** Keeps one user's draft in the browser, through reloads and logins, and alike in all its tabs. */
export class Shelf {
  draft: Draft;
  readonly #key: string;
  readonly #listeners = new Set<() => void>();
  #earlier: Draft[] = [];
  #subject?: string;
  #warned = false;

  constructor(user: string) {
    this.#key = `crossdock-draft ${user}`;
    this.draft = this.#stored();
  }

  get canUndo(): boolean {
    return this.#earlier.length > 0;
  }

  subscribe = (listener: () => void): (() => void) => {
    const onStorage = ({ key }: StorageEvent) => {
      if (key !== this.#key) return;
      [this.draft, this.#earlier] = [this.#stored(), []];
      listener();
    };
    this.#listeners.add(listener);
    addEventListener("storage", onStorage);
    return () => {
      this.#listeners.delete(listener);
      removeEventListener("storage", onStorage);
    };
  };

  /** Changes in a row that have one `subject` are undone together. */
  put(draft: Draft, subject?: string): void {
    if (subject === undefined || subject !== this.#subject)
      this.#earlier = [...this.#earlier.slice(-UNDO_MAX), this.draft];
    this.#keep(draft, subject);
  }

  undo(): void {
    this.#keep(this.#earlier.pop() ?? this.draft);
  }

  clear(): void {
    this.#earlier = [];
    this.#keep([]);
  }

  #stored(): Draft {
    return JSON.parse(localStorage.getItem(this.#key) ?? "[]") as Draft;
  }

  #keep(draft: Draft, subject?: string): void {
    [this.draft, this.#subject] = [draft, subject];
    try {
      if (draft.length > 0) localStorage.setItem(this.#key, JSON.stringify(draft));
      else localStorage.removeItem(this.#key);
    } catch {
      if (!this.#warned) notifyFailure(new Error("The browser has no room for this draft, so a reload would lose it"));
      this.#warned = true;
    }
    for (const listener of this.#listeners) listener();
  }
}
