import { expect } from "vitest";
import { until } from "../../support/cli.ts";
import { Customers } from "../../support/customers.ts";
import { browserTest, button, expectBothThemes, HOSTILE, openConsole, see, tabTo } from "./support.ts";

browserTest("a sync's conflicts and its mass delete are found from the overview, and settled", async () => {
  const project = new Customers().fill(150);
  await project.run();
  project.quarrel(HOSTILE);
  await project.run();
  project.sql("crm", "delete from contacts where id between 31 and 150");
  const hub = await project.serve();
  const page = await openConsole(project, hub, "admin");

  await page.goto("/");
  await see(page, "4 conflicts are open, and 1 mass delete waits for confirmation.");
  await page.getByRole("link", { name: "Sync customers" }).waitFor();
  await expectBothThemes(page, "CANARY");
  await page.getByRole("link", { name: "Flows", exact: true }).click();
  await see(page, "in the sync of crm and erp");
  expect(await page.locator("tbody tr").count()).toBe(1);
  await expectBothThemes(page, "CANARY");
  await page.getByRole("link", { name: "Syncs", exact: true }).click();
  await see(page, "matched by email");
  await expectBothThemes(page, "CANARY");

  await page.getByRole("link", { name: /^Problems/ }).click();
  await see(page, "crm has deleted 120 records of 151");
  await expectBothThemes(page, "CANARY");
  await button(page, "Confirm").click();
  await page.getByLabel("Type 120 to confirm").fill("120");
  await expectBothThemes(page, "CANARY");
  await page.keyboard.press("Enter");
  await until(() => project.sql("erp", "select count(*) from kunden")[0] === 29);

  await page.getByRole("link", { name: "See the conflicts" }).click();
  await see(page, "12345678901234567890.5");
  await expectBothThemes(page, "CANARY");
  await tabTo(page, "Keep it, as in crm");
  await page.keyboard.press("Enter");
  await until(() => project.sql("erp", `select "limit" from kunden where name = 'Customer 3'`).length === 1);
  await button(page, "Keep it apart").click();
  await see(page, "2 are open.");
  expect(await page.getByRole("article").count()).toBe(4);
  await expectBothThemes(page, "CANARY");

  await page.getByRole("link", { name: "customers", exact: true }).click();
  await button(page, "Compare the members").click();
  await see(page, "2 in conflict");
  await expectBothThemes(page, "CANARY");
  await page.getByLabel("Any member's id, or the email").fill("C1@example.com");
  await page.keyboard.press("Enter");
  await see(page, "Those that “C1@example.com” names");
  await page.getByRole("link", { name: /^#1 / }).click();
  await see(page, "is in conflict");
  await expectBothThemes(page, "CANARY");
  await button(page, "Take erp").click();
  await page.getByText("in step", { exact: true }).waitFor();
  expect(project.sql("crm", "select name || ' ' || city from contacts where id = 1")).toEqual(["Anne Bonn"]);

  for (const flow of ["to/crm&key=1", "from/erp"]) {
    const [{ id }] = (await (await page.request.get(`/api/messages?order=oldest&flow=customers/${flow}`)).json())
      .messages;
    await page.goto(`/messages/${id}`);
    await page.getByRole("link", { name: "a record of customers" }).click();
    await page.waitForURL("/syncs/customers/records/1");
  }
  await page.goto("/flows/customers%2Fto%2Ferp");
  await see(page, "The sync customers");
  await see(page, "Route");
  await expectBothThemes(page, "CANARY");

  const viewer = await openConsole(project, hub, "viewer");
  await viewer.goto("/syncs/customers/conflicts");
  await viewer.getByRole("link", { name: /^Record #\d+$/ }).waitFor();
  expect(await viewer.getByRole("button", { name: /^Take/ }).count()).toBe(0);

  await page.goto("/syncs/customers/conflicts?state=settled");
  await see(page, "admin took the side of erp");
  await expectBothThemes(page, "CANARY");
});

browserTest("conflicts are settled together, and a sync is paused as one", async () => {
  const project = new Customers().fill(3);
  project.sql("crm", "update contacts set city = 'Ulm'");
  const hub = await project.serve();
  const page = await openConsole(project, hub, "operator");
  await page.goto("/syncs/customers");
  await page.getByRole("link", { name: "3 open conflicts" }).waitFor();
  await button(page, "Pause").click();
  await button(page, "Pause the sync").click();
  await button(page, "Resume").waitFor();
  await page.getByRole("link", { name: "3 open conflicts" }).click();
  await button(page, "Settle all that match").click();
  await page.getByLabel("Type 3 to confirm").fill("3");
  await button(page, "Settle 3 conflicts").click();
  await see(page, "No conflict is open");
  await page.goBack();
  await page.getByRole("link", { name: "3 owed to erp" }).waitFor();
  await button(page, "Resume").click();
  await until(() => project.sql("erp", "select distinct city from kunden").join() === "Ulm");
});
