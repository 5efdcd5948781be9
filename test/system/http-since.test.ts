import { expect, test } from "vitest";
import { idsIn, json, queryOf, reading } from "../support/api.ts";
import { stop, until } from "../support/cli.ts";
import { Service } from "../support/http.ts";

test.each(["inclusive", "exclusive"])("with an %s filter, each record comes once, late ones too", async (kind) => {
  const rows = [
    { id: 1, at: "2026-03-01T08:00:00.700100Z" },
    { id: 2, at: "2026-03-01T08:00:00.700200Z" },
  ];
  const api = await Service.start((call) => {
    const { after } = queryOf(call);
    return json({ data: { items: rows.filter(({ at }) => at > after || (kind === "inclusive" && at === after)) } });
  });
  const project = reading(
    api,
    "format: { records: data.items }, since: { param: after, field: at, start: 2026-01-01 }",
  );
  await project.run();
  rows.push({ id: 3, at: rows[1].at }, { id: 4, at: "2026-03-01T08:00:00.700900Z" });
  await project.run();
  rows.push({ id: 5, at: rows[3].at });
  await project.run();
  expect(idsIn(project).sort((a, b) => a - b)).toEqual([1, 2, 3, 4, 5]);
  expect(api.calls.slice(0, 2).map((call) => queryOf(call).after)).toEqual(["2026-01-01", rows[1].at]);
});

test("newest first, a kill and an expired cursor neither lose nor double a record", async () => {
  const rows = [6, 5, 4, 3, 2, 1];
  let session = "a";
  const api = await Service.start((call) => {
    const { since = "0", cursor = `${session}0` } = queryOf(call);
    if (cursor[0] !== session) return 410;
    if (cursor === "a4") return "hang";
    const at = Number(cursor.slice(1));
    const left = rows.filter((id) => id >= Number(since)).slice(at);
    return json({ data: left.slice(0, 2).map((id) => ({ id })), next: left.length > 2 && session + (at + 2) });
  });
  const project = reading(
    api,
    "format: { records: data }, page: { next: body.next, param: cursor }, since: { param: since, field: id }",
  );
  const hub = project.start(["run"]);
  await until(() => api.calls.length === 3);
  await stop(hub, "SIGKILL");
  session = "b";
  rows.unshift(7);
  await project.run();
  await project.run();
  expect(idsIn(project)).toEqual([6, 5, 4, 3, 7, 2, 1]);
});

test("without since, a page whose link is mended is not taken twice", async () => {
  let next = "https://elsewhere.invalid/";
  const api = await Service.start(({ url }) =>
    json(url === "/2" ? { data: [{ id: 2 }] } : { data: [{ id: 1 }], next }),
  );
  const project = reading(api, "format: { records: data }, page: { next: body.next }");
  await project.run();
  next = "/2";
  await project.run();
  expect(idsIn(project)).toEqual([1, 2]);
});

test("rows of CSV are passed over wherever they stand, and one without the field is named", async () => {
  let body = "id;at\n1;5\n2;9\n";
  const api = await Service.start(() => ({ status: 200, body, headers: { "content-type": "text/csv" } }));
  const project = reading(api, "since: { field: at }");
  await project.run();
  body = "id;at\n3;10\n1;5\n4;9\n2;9\n5;11\n";
  await project.run();
  body += "6;12\n7;\n";
  expect((await project.cli("run")).stderr).toContain('page 1: record 7 has no single value in "at"');
  expect(idsIn(project)).toEqual(["1", "2", "3", "4", "5"]);
});

test("a feed gives each entry once", async () => {
  const days = [1];
  const item = (day: number) => `<item><guid>e${day}</guid><pubDate>${day} Mar 2026 08:00:00 +0100</pubDate></item>`;
  const api = await Service.start(() => ({
    status: 200,
    body: `<rss version="2.0"><channel>${days.map(item).join("")}</channel></rss>`,
    headers: { "content-type": "text/xml" },
  }));
  const project = reading(api, "format: feed, since: { field: published }");
  await project.run();
  days.unshift(10, 2);
  await project.run();
  expect(idsIn(project)).toEqual(["e1", "e10", "e2"]);
});
