import { expect } from "vitest";
import { flow, Project, until } from "../../support/cli.ts";
import { post } from "../../support/http.ts";
import { withToken } from "../../support/login.ts";
import { browserTest, expectAccessible, HOSTILE, openConsole, tabTo } from "./support.ts";

const YAML = `systems: { erp: "postgres://app:canary-word@db.invalid/erp" }
${flow("{ http: POST /in }", "{ file: out.ndjson }", "    steps: [{ set: { tag: '\"first\"' } }]")}`;

browserTest("the folder is previewed, deployed and rolled back, by keyboard", async () => {
  const project = new Project(YAML);
  const hub = await project.serve();
  const page = await openConsole(project, hub, "deployer");
  const answers: Promise<string>[] = [];
  page.on("response", (response) => void answers.push(response.text().catch(() => "")));
  const dialog = page.getByRole("dialog");
  const press = async (name: string) => {
    await tabTo(page, name);
    await page.keyboard.press("Enter");
  };
  const tag = async () => {
    const before = project.records("out.ndjson").length;
    await post(`${hub.url}/in`, {});
    return (await until(() => project.records("out.ndjson")[before])).tag;
  };

  project.edit("steps:", "step:");
  await page.goto("/releases");
  await page.getByText("The folder has changes that are not deployed").waitFor();
  await press("Deploy the folder");
  await dialog.getByRole("link", { name: "crossdock.yaml:6" }).waitFor();
  expect(await dialog.getByRole("button", { name: "Deploy" }).isDisabled()).toBe(true);
  await expectAccessible(page);
  await page.keyboard.press("Escape");
  await dialog.waitFor({ state: "hidden" });

  project.write("crossdock.yaml", `${YAML.replace("first", "second")}# ${HOSTILE}\n`);
  await press("Deploy the folder");
  await dialog.getByText("from release 1 to release 2").waitFor();
  expect(await dialog.textContent()).toMatch(/first[^]*second/);
  await expectAccessible(page);
  await tabTo(page, "Note");
  await page.keyboard.type(HOSTILE);
  await page.keyboard.press("Enter");
  await page.getByRole("row", { name: /Release 2 current .* deployer In the console <img/ }).waitFor();
  await dialog.waitFor({ state: "hidden" });
  expect(await tag()).toBe("second");

  await press("Roll back to 1");
  await dialog.getByText("which has the files of release 1").waitFor();
  await press("Roll back");
  await page.getByText("The folder still has what was rolled back").waitFor();
  await dialog.waitFor({ state: "hidden" });
  await expectAccessible(page);
  expect(await tag()).toBe("first");

  await press("Release 2");
  await page.getByText("<SECRET_SYSTEMS_ERP_URL_PASSWORD>").last().waitFor();
  await page.getByLabel("Compare with").selectOption("3");
  await page.waitForURL(/against=3/);
  await expectAccessible(page);
  expect((await Promise.all(answers)).join()).not.toContain("canary");
  const { body: audit } = await (await withToken(project, hub)).get("/audit");
  expect(JSON.stringify(audit)).toMatch(/releases\.rollback/);
});

browserTest("a viewer sees the list, and is offered nothing else", async () => {
  const project = new Project(YAML);
  const hub = await project.serve();
  const page = await openConsole(project, hub, "viewer");
  await page.goto("/releases");
  await page.getByRole("row", { name: /Release 1 current .* At a start/ }).waitFor();
  const main = page.getByRole("main");
  expect(await main.getByRole("button").or(main.getByRole("link")).count()).toBe(0);
});
