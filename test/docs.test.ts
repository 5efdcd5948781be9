import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { typeCheck } from "../src/project/type-check.ts";
import { readYamlFile } from "../src/project/yaml-file.ts";
import { load } from "./project/support.ts";

const inCheckout = (path: string) => new URL(`../${path}`, import.meta.url);

/**
 * A page's examples as one project. A block whose first line is a comment that names a file is that file. Any other
 * YAML block is a part of crossdock.yaml.
 */
function filesOf(page: string): Record<string, string> {
  const files: Record<string, string> = {};
  const text = readFileSync(inCheckout(page), "utf8");
  for (const [, indent, language, indented] of text.matchAll(/^( *)```(\w*)\n(.*?)^ *```$/gms)) {
    const block = indented.replaceAll(new RegExp(`^${indent}`, "gm"), "");
    const name = /^(?:#|\/\/) ([\w./-]*\.\w+)\n/.exec(block);
    if (name && name[1] !== "crossdock.yaml") files[name[1]] = language === "csv" ? block.slice(name[0].length) : block;
    else if (language === "yaml") files[`blocks/${Object.keys(files).length + 1}.yaml`] = block;
  }
  return files;
}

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
