import { constants, gunzipSync, gzipSync } from "node:zlib";
import { viewOf } from "../../message/bytes.ts";
import type { Frame } from "../../formats/format.ts";
import type { OpenFile } from "../../world/disk.ts";
import type { Outgoing } from "../adapter.ts";
import type { AppendNote } from "./append-recovery.ts";
import { Trace } from "./trace.ts";

// More than any header takes.
const START_BYTES = 256 * 1024;
const NOTHING = new Uint8Array();

/** Records that lie one after another in `data`. */
interface Records {
  data: Uint8Array;
  start: number;
  ends: ArrayLike<number>;
}

/** What one send is going to add to one file. */
export class AppendPlan {
  readonly file: OpenFile;
  readonly note: Pick<AppendNote, "path" | "identity" | "start" | "own" | "witness">;
  count = 0;
  readonly #frame: Frame;
  readonly #gzip: boolean;
  readonly #records: Records[] = [];
  /** The file's first bytes, as they are or as they will be. */
  #beginning: Uint8Array = NOTHING;
  #lead: Uint8Array = NOTHING;
  #head?: string;
  #fit?: (record: Uint8Array) => Uint8Array;

  constructor(file: OpenFile, path: string, frame: Frame, { gzip, own }: { gzip: boolean; own: boolean }) {
    const { identity, size } = file.stat();
    this.file = file;
    this.note = { path, identity, start: size, own };
    this.#frame = frame;
    this.#gzip = gzip;
  }

  /** Looks at how the file begins and ends. */
  async look(): Promise<void> {
    const { start, own } = this.note;
    const { lineEnd } = this.#frame;
    if (start === 0) return;
    if (this.#frame.fit !== undefined) {
      const bytes = await this.file.read(0, Math.min(start, this.#gzip ? START_BYTES / 8 : START_BYTES));
      this.#beginning = this.#gzip ? gunzipSync(bytes, { finishFlush: constants.Z_SYNC_FLUSH }) : bytes;
    }
    if (!lineEnd || own || this.#gzip) return;
    const end = await this.file.read(Math.max(0, start - lineEnd.length), lineEnd.length);
    if (end.at(-1) !== 10 && !end.equals(lineEnd)) this.#lead = lineEnd;
  }

  /** Throws if the message does not fit the file. */
  add(message: Outgoing): void {
    const { head } = message.address;
    if (head !== this.#head) {
      if (this.note.start === 0 && this.count === 0) this.#beginning = this.#lead = this.#frame.open(head);
      this.#fit = this.#frame.fit?.(this.#beginning, head);
      this.#head = head;
    }
    const { data, start, end, ends = [end] } = message;
    const fit = this.#fit;
    if (fit || this.#frame.between.length > 0) {
      const records = Array.from(ends, (end, at) => data.subarray(at === 0 ? start : ends[at - 1], end));
      for (const data of fit ? records.map(fit) : records) this.#records.push({ data, start: 0, ends: [data.length] });
    } else {
      this.#records.push({ data, start, ends });
    }
    this.count += ends.length;
  }

  /** The bytes to append, and the note by which to recognise them. */
  finish(): { parts: Uint8Array[]; note: AppendNote } {
    const { between } = this.#frame;
    const paired = between.length > 0;
    const traced = !this.#gzip;
    const trace = new Trace(traced ? this.count * (paired ? 2 : 1) + 1 : 1);
    const parts: Uint8Array[] = [];
    const addWhole = (bytes: Uint8Array) => {
      parts.push(bytes);
      if (traced) trace.add(viewOf(bytes), 0, [bytes.length]);
    };
    const lead = this.#lead.length > 0;
    if (lead) addWhole(this.#lead);
    this.#records.forEach(({ data, start, ends }, at) => {
      if (paired) addWhole(at === 0 && this.note.start === 0 ? NOTHING : between);
      if (traced) trace.add(viewOf(data), start, ends);
      parts.push(data.subarray(start, ends[ends.length - 1]));
    });
    const note = { ...this.note, count: this.count };
    if (traced) return { parts, note: { ...note, trace: String(trace), lead, paired } };
    // A gzip file may be any number of members, one after another.
    const member = gzipSync(Buffer.concat(parts));
    trace.add(viewOf(member), 0, [member.length]);
    return { parts: [member], note: { ...note, trace: String(trace), lead: false, whole: true } };
  }
}
