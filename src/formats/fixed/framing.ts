import { HubError } from "../../message/errors.ts";
import { Cutter, DESCRIPTOR_BYTES } from "./cutter.ts";
import type { FixedOptions } from "./declaration.ts";
import { compiledOf, type Dialect } from "./dialect.ts";

const FEW_RECORDS = 8;

/** The first bytes of a content. Unless they are `whole`, they end anywhere. */
export interface Sample {
  bytes: Buffer;
  whole: boolean;
}

/** Where each row ends, if all of the sample reads as rows that are `sound`. */
function walk({ bytes, whole }: Sample, dialect: Dialect, skip: number, sound: (cutter: Cutter) => boolean) {
  const cutter = new Cutter(bytes, dialect, 1, whole);
  const ends: number[] = [];
  try {
    while (skip-- > 0) cutter.skip();
    while (cutter.next()) {
      if (!sound(cutter)) return undefined;
      ends.push(cutter.at);
    }
  } catch (error) {
    if (error instanceof HubError) return undefined;
    throw error;
  }
  return ends.length > 0 && (!whole || cutter.isTail(cutter.at)) ? ends : undefined;
}

const isFull = (cutter: Cutter) => cutter.ended && cutter.measure() >= 0;

function isExact(cutter: Cutter): boolean {
  const length = cutter.cursor.end - cutter.cursor.start;
  return cutter.ended && (length === cutter.measure() || length === cutter.shape.width);
}

/** Where the options leave the framing open: the usual one, unless the content cannot have that. */
function framingOf(sample: Sample, dialect: Dialect, { skip = 0 }: FixedOptions): Dialect["framing"] {
  const shapes = compiledOf(dialect.shapes);
  const { bytes } = sample;
  const fits = (framing: Dialect["framing"], sound: (cutter: Cutter) => boolean, from = 0) =>
    walk({ ...sample, bytes: bytes.subarray(from) }, { ...dialect, framing }, skip, sound) !== undefined;
  if (bytes.length > 2 * DESCRIPTOR_BYTES && bytes.readUInt16BE(2) === 0) {
    const block = { bytes: bytes.subarray(DESCRIPTOR_BYTES, bytes.readUInt16BE(0)), whole: true };
    const blocked = walk(block, { ...dialect, framing: "rdw" }, 0, isExact) && "bdw";
    const described = fits("rdw", isExact) ? "rdw" : blocked;
    if (described) {
      throw new HubError("fixed.framing", "the records seem to start with descriptor words", {
        line: 1,
        remedy: `Set framing: ${described}. If those bytes are data, set framing: none.`,
      });
    }
  }
  if (shapes.some(({ binary }) => binary)) {
    if (!fits("line", isExact)) return "none";
    // In a few records, binary fields can hold line ends at just those places.
    if (!sample.whole || bytes.length > FEW_RECORDS * shapes[0].width || !fits("none", isFull)) return "line";
    throw new HubError("fixed.framing", "the records could end with line ends, or those bytes could be data", {
      line: 1,
      remedy: "Set framing: line or framing: none.",
    });
  }
  // Among text, a line end is one. Only a content that is a single line can be records back to back.
  const cutter = new Cutter(bytes, dialect, 1, true);
  const end = cutter.lineEnd(0);
  if (!cutter.isTail(end)) return "line";
  if (end <= cutter.widest) return end < bytes.length ? "line" : dialect.framing;
  return dialect.framing === "none" || fits("none", isFull) ? "none" : "line";
}

/** Whether records with OCCURS DEPENDING ON lie back to back, rather than each filled to the largest size. */
function isCompact(sample: Sample, dialect: Dialect, { skip = 0 }: FixedOptions): boolean {
  const [padded, compact] = [false, true].map((one) => walk(sample, { ...dialect, compact: one }, skip, isFull));
  if (!padded || !compact) return compact !== undefined;
  if (padded.every((end, at) => end === (compact[at] ?? end))) return false;
  throw new HubError("fixed.framing", "the records could be filled to their largest size, or lie back to back", {
    line: 1,
    remedy: "Set depending: padded or depending: compact.",
  });
}

/** Settles from the start of a content what the options leave open. */
export function settle(sample: Sample, usual: Dialect, options: FixedOptions): Dialect {
  const dialect = { ...usual, framing: options.framing ? usual.framing : framingOf(sample, usual, options) };
  const open = dialect.framing === "none" && !options.depending && !options.length;
  if (open && compiledOf(dialect.shapes).some(({ varies }) => varies))
    dialect.compact = isCompact(sample, dialect, options);
  return dialect;
}
