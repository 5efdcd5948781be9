import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { ndjson, Project, stop, until, upTo } from "../support/cli.ts";

const MB = 2 ** 20;

test("retention gives back the space of the database, its log and the uploads, and keeps what is unfinished", async () => {
  // So many in a row are bad that a whole segment is suspended, and no other message of it is removed.
  const orders = upTo(6000).map((id) => ({ id, qty: id > 3000 && id <= 3300 ? 0 : 1, note: "n".repeat(4000) }));
  const project = new Project(
    `retention: 1d
objects: { Order: { key: id, fields: { id: integer, qty: { type: integer, min: "\${LEAST:-1}" } } } }
flows:
  orders:
    from: { file: in/*.ndjson, object: Order }
    to: [{ file: a.ndjson }, { file: b.ndjson }]
`,
    { "in/orders.ndjson": ndjson(orders) },
  );
  const sizeOf = (name: string) => statSync(project.path(`.crossdock/${name}`), { throwIfNoEntry: false })?.size ?? 0;
  const uploads = () => project.list(".crossdock/uploads").reduce((sum, name) => sum + sizeOf(`uploads/${name}`), 0);
  expect(await project.run()).toMatchObject({ delivered: 11_400, suspended: 300 });
  // More than one sweep gives back.
  expect(sizeOf("store.db")).toBeGreaterThan(40 * MB);
  expect(uploads()).toBeGreaterThan(20 * MB);

  project.edit("retention: 1d", "retention: 100ms");
  const hub = await project.serve();
  await until(() => sizeOf("store.db") < 2.5 * MB && sizeOf("store.db-wal") < MB / 4 && uploads() === 0);
  await stop(hub);

  project.env = { LEAST: "0" };
  await project.json("messages", "resume", "--all");
  expect(await project.run()).toMatchObject({ exit: 0, delivered: 600 });
  expect(project.records("b.ndjson").slice(-300)).toEqual(orders.slice(3000, 3300));
  await project.run();
  expect(await project.messages()).toEqual([]);
  expect(sizeOf("store.db")).toBeLessThan(MB / 2);
  const days = await project.json("report", "--by", "day");
  expect(days.reduce((sum: number, { delivered }: { delivered: number }) => sum + delivered, 0)).toBe(12_000);
});
