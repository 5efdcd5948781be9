import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { FORMAT_VERSION } from "../../src/store/sqlite/schema.ts";
import { Project, upTo } from "../support/cli.ts";
import { Service } from "../support/http.ts";

test.for(upTo(FORMAT_VERSION))("a store of format version %i opens whole, and its work goes on", async (version) => {
  const fixture = (name: string) => readFileSync(new URL(`version-${version}/${name}`, import.meta.url));
  const service = await Service.start();
  const project = new Project(String(fixture("crossdock.yaml")), {
    ".crossdock/store.db": gunzipSync(fixture("store.db.gz")),
  });
  project.env = { URL: service.url, LEAST: "0" };
  expect((await project.messages()).map(({ key, state }) => `${key} ${state}`)).toEqual([
    "A waiting",
    "B suspended",
    "B waiting",
    "C suspended",
    "D waiting",
    "É suspended",
  ]);
  expect(await project.messages("--key", "É")).toHaveLength(1);

  await project.json("messages", "resume", "--all");
  expect(await project.run()).toMatchObject({ exit: 0, delivered: 10 });
  expect(service.calls.map(({ text }) => text.trim()).sort()).toEqual([
    '{"id":"A","qty":1,"price":1.50}',
    '{"id":"B","qty":0,"price":2.50}',
    '{"id":"B","qty":2,"price":3.50}',
    '{"id":"C","qty":0,"price":4.50}',
    '{"id":"D","qty":1,"price":5.50}',
    '{"id":"É","qty":0,"price":6.50}',
  ]);
  expect(project.records("out.ndjson").map(({ id }) => id)).toEqual(["B", "B", "C", "É"]);
});
