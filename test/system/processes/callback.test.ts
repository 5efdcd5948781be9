import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { Project, stop, until, type Serving } from "../../support/cli.ts";

/** The template calls its own hub, whose port is known only once it serves. */
async function serving(project: Project, from: string): Promise<Serving> {
  const hub = await project.serve();
  for (const file of ["crossdock.yaml", "loader.yaml"])
    project.write(file, project.read(file).replaceAll(from, hub.url));
  expect(await project.cli("deploy")).toMatchObject({ code: 0 });
  return hub;
}

test("a SOAP request starts a load, waits through a crash for its callback, and reads the fresh rows", async () => {
  const project = new Project();
  await project.cli("init", "--template", "callback");
  expect(await project.json("test")).toMatchObject({ ok: true, passed: 4 });
  const database = new Sqlite(project.path("demo.db"));
  onTestFinished(() => void database.close());
  const request = async ({ url }: Serving, reference: string) => {
    const body = project.read("samples/request.xml").replace("R-1001", reference);
    const response = await fetch(`${url}/reports`, { method: "POST", headers: { "content-type": "text/xml" }, body });
    expect(await response.text()).toContain("RequestReportResponse");
  };
  const report = async (reference: string) => JSON.parse(await until(() => project.read(`out/${reference}.json`)));
  const states = async () =>
    (await project.json("processes", "list")).map(({ key, state }: any) => `${key} ${state}`).sort();

  const first = await serving(project, "http://127.0.0.1:8080");
  await request(first, "R-1");
  expect(await report("R-1")).toEqual({ reference: "R-1", region: "north", orders: 2, units: 43 });

  await project.cli("flows", "pause", "load");
  await request(first, "R-2");
  await until(async () => (await states()).join() === "R-1 completed,R-2 waiting");
  await stop(first, "SIGKILL");
  database.exec("insert into sales values (4, 'north', 100)");

  await serving(project, first.url);
  expect(project.list("out")).toEqual(["R-1.json"]);
  await project.cli("flows", "resume", "load");
  expect(await report("R-2")).toMatchObject({ orders: 3, units: 143 });
  await until(async () => (await states()).join() === "R-1 completed,R-2 completed");
  expect(await project.json("flows", "runs", "load")).toHaveLength(2);
});
