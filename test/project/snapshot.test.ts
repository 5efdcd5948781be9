import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadProgram } from "../../src/engine/program.ts";
import { loadProject, readSnapshot } from "../../src/project/load.ts";
import { digestOf } from "../../src/project/snapshot.ts";
import { typeCheck } from "../../src/project/type-check.ts";
import { writeProject } from "./support.ts";

const PARTS = {
  "crossdock.yaml": `include: ./flows/*.yaml
lookups: { countries: data/countries.csv }
maps:
  named: { fields: { name: 'shout(lookup("countries", body.code))' } }
`,
  "flows/a.yaml": `flows:
  a:
    from: { file: in/*.csv }
    steps: [{ validate: { schema: schemas/a.json } }, { map: named }]
    to: { soap: "http://localhost/x", wsdl: wsdl/a.wsdl, operation: X }
`,
  "functions.ts": `import { loud } from "./lib/loud.js";
import type { Word } from "./lib/types";
export const shout = (word: Word) => loud(word);
`,
  "lib/loud.ts": "export const loud = (word: string) => word.toUpperCase();\n",
  "lib/types.ts": "export type Word = string;\n",
  "data/countries.csv": "code,name\nDE,Germany\n",
  "schemas/a.json": '{ "$ref": "b.json" }',
  "schemas/b.json": '{ "type": "object" }',
  "wsdl/a.wsdl": '<definitions><types><xs:import namespace="urn:a" schemaLocation="a.xsd"/></types></definitions>',
  "wsdl/a.xsd": "<schema/>",
};
const OTHERS = { ".env": "A=1\n", "key.pem": "-", "in/a.csv": "code\nDE\n", "flows/a.test.yaml": "-", "unused.ts": "" };

test("a snapshot holds the project's parts alone, and loads and is checked without them", async () => {
  const root = writeProject({ ...PARTS, ...OTHERS });
  const snapshot = await readSnapshot(root);
  expect([...snapshot.keys()].sort()).toEqual(Object.keys(PARTS).sort());
  for (const file of Object.keys(PARTS)) rmSync(join(root, file));
  writeFileSync(join(root, "flows/later.yaml"), "not: known");

  const project = await loadProject(root, { snapshot });
  expect(digestOf(project.snapshot)).toBe(digestOf(snapshot));
  expect(project.release.root).toBe(root);
  expect(Object.keys(project.release.documents!)).toEqual([join(root, "wsdl/a.wsdl"), join(root, "wsdl/a.xsd")]);
  const message = { id: "m", headers: {}, body: { code: "DE" } };
  expect(loadProgram(project.release).maps.named(message)).toEqual({ name: "GERMANY" });

  const edits = new Map([["lib/types.ts", Buffer.from("export type Word = number;\n")]]);
  const edited = await loadProject(root, { snapshot, edits });
  expect(digestOf(edited.snapshot)).not.toBe(digestOf(snapshot));
  expect(await typeCheck(edited)).toMatchObject([{ file: "functions.ts", line: 3 }]);
});

test("a broken folder still gives its files, and edits lie over the folder", async () => {
  const root = writeProject({ ...PARTS, ...OTHERS, "crossdock.yaml": `${PARTS["crossdock.yaml"]}  bad: [\n` });
  expect([...(await readSnapshot(root)).keys()]).toEqual(
    expect.arrayContaining(["crossdock.yaml", "flows/a.yaml", "functions.ts", "lib/types.ts", "wsdl/a.xsd"]),
  );
  const edits = new Map([
    ["crossdock.yaml", Buffer.from(PARTS["crossdock.yaml"])],
    ["flows/a.yaml", null],
    ["flows/b.yaml", Buffer.from("flows:\n  b: { from: { file: b/*.csv }, to: { file: b.ndjson } }\n")],
  ]);
  expect((await loadProject(root, { edits })).release.flows.map(({ name }) => name)).toEqual(["b"]);
  edits.set("crossdock.yaml", Buffer.from("lookups: { a: .env }\n"));
  expect([...(await readSnapshot(root, { edits })).keys()]).not.toContain(".env");
});
