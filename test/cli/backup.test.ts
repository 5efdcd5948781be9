import { rmSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { ndjson, Project, stop, until, upTo } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";

const numbered = (count: number, pad = "") => ndjson(upTo(count).map((n) => ({ n, pad })));

test("a backup made under load has all that was acknowledged, and delivers it from another folder", async () => {
  const service = await Service.start(() => 429);
  const yaml = `
flows:
  orders: { from: { http: POST /orders }, to: { http: "POST ${service.url}/orders" } }
  bulk: { from: { file: in/*.ndjson }, to: { file: out/bulk.ndjson } }
`;
  const [old, fresh] = [new Project(yaml), new Project(yaml)];
  const file = fresh.path("hub.backup");
  const hub = await old.serve();
  const acknowledged = new Map<number, string>();
  let [sent, sending] = [0, true];
  const senders = upTo(2).map(async () => {
    while (sending) {
      const n = ++sent;
      const { status, body } = await post(`${hub.url}/orders`, { n });
      expect(status).toBe(202);
      acknowledged.set(n, body.id);
    }
  });
  // A file in the place of the output's folder keeps the large file's messages from being delivered.
  old.write("out", "");
  old.write("in/big.ndjson", numbered(20_000, "x".repeat(300)));
  await until(() => old.list("in/done").length === 1);
  const before = new Map(acknowledged);
  expect(await old.json("backup", file)).toMatchObject({ file, files: 1 });
  sending = false;
  await Promise.all(senders);
  expect([acknowledged.size > before.size, statSync(file).mode & 0o777]).toEqual([true, 0o600]);
  expect(await old.json("restore", file, "--replace")).toMatchObject({ code: "store.locked" });
  await stop(hub, "SIGKILL");
  rmSync(old.path(".crossdock"), { recursive: true });

  service.reply = () => 200;
  expect(await fresh.json("restore", file)).toMatchObject({ replaced: null, paused: [] });
  expect(fresh.list(".crossdock")).toEqual(["hub.lock", "store.db", "uploads"]);
  await fresh.cli("messages", "resume", "--all");
  expect(await fresh.run()).toMatchObject({ exit: 0, waiting: 0, suspended: 0 });
  const keys = new Map(
    service.calls.flatMap(({ status, body, headers }) =>
      status === 200 ? [[body.n, headers["idempotency-key"]]] : [],
    ),
  );
  for (const [n, id] of before) expect(keys.get(n)).toContain(id);
  expect(fresh.records("out/bulk.ndjson").map(({ n }) => n)).toEqual(upTo(20_000));
  expect(JSON.stringify(await fresh.json("audit"))).toContain("store.restore");
});
