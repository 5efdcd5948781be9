import { existsSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { typeCheck } from "../src/project/type-check.ts";
import { readYamlFile } from "../src/project/yaml-file.ts";
import { load } from "./project/support.ts";
import { filesOf, inCheckout } from "./support/pages.ts";

const pages = ["README.md", ...readdirSync(inCheckout("docs")).map((name) => `docs/${name}`)]
  .filter((page) => page.endsWith(".md") && page !== "docs/reference.md" && existsSync(inCheckout(page)))
  .filter((page) => Object.keys(filesOf(page)).length > 0);

test.each(pages)("the examples of %s load and type-check", async (page) => {
  const files = filesOf(page);
  const project = await load({ "crossdock.yaml": "include: blocks/*.yaml", ...files }, { standIns: true });
  expect(await typeCheck(project)).toEqual([]);
  for (const name of Object.keys(files).filter((file) => file.endsWith(".test.yaml"))) {
    expect(readYamlFile(project.release.root, name, ({ z }) => z.unknown()).value).toBeTruthy();
  }
});
