import { equal } from "node:assert/strict";
import { readFileSync } from "node:fs";
import { FIRST_ID, orders, writeCsv } from "../lib/inputs.js";
import { flush } from "../lib/processes.js";
import { Project } from "../lib/project.js";
import { count, measure } from "../lib/report.js";

export async function smallFiles({ folder, runs, scaled }) {
  const files = scaled(10_000);
  await measure(`small-files: ${count(files)} files of one order, to a file each`, runs, async () => {
    const project = new Project(folder, "orders", { file: "out/{{ headers.stem }}.json" });
    for (let at = 0; at < files; at++) writeCsv(project.path(`in/${at}.csv`), orders, 1, at);
    await flush(folder);
    const result = await project.run({ received: files, delivered: files });
    for (let at = 0; at < files; at++) {
      equal(JSON.parse(readFileSync(project.path(`out/${at}.json`), "utf8")).id, FIRST_ID + at);
    }
    project.remove();
    return { crossdock: { ...result, messages: files } };
  });
}
