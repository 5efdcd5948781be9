import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { Project, stop, until } from "../../support/cli.ts";

async function made() {
  const project = new Project();
  await project.cli("init", "--template", "sales-order");
  const [erp, shop] = ["erp.db", "shop.db"].map((file) => new Sqlite(project.path(file)));
  onTestFinished(() => [erp, shop].forEach((database) => database.close()));
  const rows = (table: string) => erp.prepare(`select * from ${table} order by 1`).raw().all();
  const states = async () =>
    Object.fromEntries((await project.json("processes", "list")).map(({ key, state }: any) => [key, state]));
  return { project, erp, shop, rows, states };
}

test("the template passes its tests, and one run ships one order and undoes two", async () => {
  const { project, rows, states } = await made();
  expect(await project.json("check")).toMatchObject({ ok: true });
  const untouched = () => [project.list("."), project.read("erp.db"), project.read("shop.db")];
  const before = untouched();
  expect(await project.json("test")).toMatchObject({ ok: true, passed: 10 });
  expect(untouched()).toEqual(before);
  expect(await project.run("--wait", "1m")).toMatchObject({ exit: 0 });
  expect(await states()).toEqual({ "SO-1": "completed", "SO-2": "undone", "SO-3": "undone" });
  expect(project.records("out/outcomes.ndjson").sort((a, b) => a.order.localeCompare(b.order))).toMatchObject([
    { status: "shipped", total: 54.99, paid: 54.99, shipment: { tracking: "SH-SO-1" } },
    { status: "rejected", step: "checkCredit", code: "sales.credit_refused" },
    { status: "rejected", step: "reserve", code: "sql.refused" },
  ]);
  expect(rows("invoices")).toEqual([["SO-1", 7002, 54.99]]);
  expect(rows("stock").flat()).toEqual([417, 900, 419, 4]);
  expect(rows("credit_holds")).toEqual([]);
});

test("a new customer's orders outlive a crash, and a failed undo is retried", async () => {
  const { project, erp, shop, rows, states } = await made();
  const first = await project.serve();
  await until(() => project.records("out/outcomes.ndjson").length === 3);
  const order = (number: string) => ({ number, customer: 3, lines: [{ item: 1, qty: 10, price: 2 }] });
  project.write("in/orders/new.json", JSON.stringify([order("SO-4"), order("SO-5")]));
  project.write("in/payments/part.csv", "id,order,amount\nP-4,SO-4,5\nP-5,SO-5,5\n");
  shop.exec("insert into accounts values (3, 'Example Marine Ltd', 'buying@marine.example')");
  await until(() => rows("payment_requests").length === 3);
  await until(() => project.list("in/payments/done").includes("part.csv"));
  await project.untilMessages(0, "--state", "waiting");
  await stop(first, "SIGKILL");

  erp.exec("create trigger locked before delete on reservations begin select raise(abort, 'stocktaking'); end");
  project.write("in/payments/rest.csv", "id,order,amount\nP-4,SO-4,5\nP-6,SO-4,15\n");
  project.write("in/cancellations/one.csv", "order,reason\nSO-5,ordered twice\n");
  await project.serve();
  await until(async () => {
    const now = await states();
    return now["SO-4"] === "completed" && now["SO-5"] === "suspended";
  });
  expect(rows("credit_holds")).toEqual([["SO-5", 7003, 20]]);

  erp.exec("drop trigger locked");
  const [{ id }] = await project.json("processes", "list", "--state", "suspended");
  await project.json("processes", "retry", id);
  await until(async () => (await states())["SO-5"] === "undone");
  expect(rows("invoices").at(-1)).toEqual(["SO-4", 7003, 20]);
  expect(rows("repayments")).toEqual([["SO-5", "P-5", 5]]);
  expect([rows("credit_holds"), rows("stock")[0]]).toEqual([[], [417, 890]]);
});
