import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { recoverAppend } from "../../src/adapters/file/append-recovery.ts";
import { Trace } from "../../src/adapters/file/trace.ts";
import { viewOf } from "../../src/message/bytes.ts";
import { realDisk } from "../../src/world/disk.ts";
import { writeProject } from "../project/support.ts";

test("a torn record with no line end is cut off whole, also if it holds the byte of one", async () => {
  const records = Buffer.from("c10a0102c20a0304", "hex");
  const path = join(writeProject({ "out.dat": records.subarray(0, 7) }), "out.dat");
  const trace = new Trace(2);
  trace.add(viewOf(records), 0, [4, 8]);
  const { identity } = realDisk.stat(path)!;
  const note = { path, identity, start: 0, trace: String(trace), lead: false, count: 2 };
  expect(await recoverAppend(realDisk, note, undefined)).toBe(1);
  expect(readFileSync(path)).toEqual(records.subarray(0, 4));
});
