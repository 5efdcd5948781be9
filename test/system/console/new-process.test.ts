import { expect } from "vitest";
import { Project } from "../../support/cli.ts";
import { browserTest, openConsole } from "./support.ts";

browserTest("a new process begins with a file that is sound, and is deployed", async () => {
  const project = new Project("flows:\n  archive: { to: { file: out/all.ndjson } }\n");
  const page = await openConsole(project, await project.serve(), "deployer");
  await page.goto("/project");
  await page.getByRole("button", { name: "New process", exact: true }).click();
  await page.getByRole("dialog").getByLabel("Name").fill("fulfil");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "processes/fulfil.ts" }).waitFor();
  await page.getByRole("status", { name: "Check" }).getByText("No faults").waitFor();
  await page.getByRole("button", { name: "Review and deploy" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Deploy", exact: true }).click();
  await page.getByText("Release 2 is deployed").waitFor();
  expect(project.read("crossdock.yaml")).toContain("fulfil: processes/fulfil.ts");
  expect(project.read("processes/fulfil.ts")).toContain("export default defineProcess");
});
