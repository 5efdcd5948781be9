import type { Writer } from "../formats/format.ts";
import { ListWriter } from "../formats/list-writer.ts";
import { loadCodec } from "../formats/registry.ts";
import type { Sink } from "../formats/sink.ts";
import { limitError } from "../message/limits.ts";
import { writeEnvelope } from "./envelope.ts";
import { continuation, type Junction, type Setting } from "./junctions/junction.ts";
import { junctions } from "./junctions/registry.ts";
import type { DestinationPlan, Program } from "./release.ts";
import { expectationOf, gathers } from "./renderer.ts";
import type { Arrival, Run } from "./segment.ts";
import { HALVES } from "./target.ts";

// A larger origin goes on only if it is needed, because each segment of its items stores it again.
const SMALL_ORIGIN = 2048;
// A record of these cannot be a list.
const FLAT = ["csv", "tsv", "xlsx", "feed", "fixed"];

/** A format's `Writer` is one. */
export interface RecordWriter {
  write(body: unknown, sink: Sink, message: Arrival, run: Run): void;
  readonly head: string;
}

export async function recordWriter(setting: Setting & { program: Program }): Promise<RecordWriter> {
  const { release, plan } = setting;
  const junction = junctions[plan.kind];
  if (junction) return junctionWriter(junction, setting);
  const writerOf = async (one: DestinationPlan) => {
    const codec = await loadCodec(one.format.type);
    const given = [one.format, expectationOf(release, one), gathers(one)] as const;
    const writer = codec.writer(...given);
    return FLAT.includes(one.format.type) ? new ListWriter(writer, codec.frame(...given)) : writer;
  };
  return plan.backup ? pairWriter(await writerOf(plan), await writerOf(plan.backup)) : writerOf(plan);
}

function pairWriter(own: Writer, backup: Writer): RecordWriter {
  return {
    get head() {
      return own.head + HALVES + backup.head;
    },
    write(body, sink, message) {
      sink.reserve(4);
      const start = (sink.length += 4);
      own.write(body, sink, message);
      sink.view.setUint32(start - 4, sink.length - start, true);
      backup.write(body, sink, message);
    },
  };
}

function junctionWriter(junction: Junction, setting: Setting & { program: Program }): RecordWriter {
  const { name, kind, next, needsParent } = setting.plan;
  const { limits } = setting.release;
  const write = junction.writer(setting);
  const writer = {
    head: "",
    write(value: unknown, sink: Sink, message: Arrival, { part: { context } }: Run) {
      const start = sink.length;
      const skips = next !== undefined && message.bound !== name;
      const origin = skips ? writeEnvelope(continuation(message, message.bound), sink) : write(message, value, sink);
      // Bytes take a third more as text, and a call's body may be stored beside the message's.
      if (kind !== "split" && sink.length - start > 3 * limits.record + SMALL_ORIGIN)
        throw limitError("record", limits);
      const keeps =
        next !== undefined && typeof context === "string" && (needsParent || context.length <= SMALL_ORIGIN);
      writer.head = origin ?? (keeps ? context : "");
    },
  };
  return writer;
}
