import { expect } from "vitest";
import { Project, until, upTo } from "../../support/cli.ts";
import { Service } from "../../support/http.ts";
import { addUser, PASSWORD } from "../../support/login.ts";
import { browserTest, newPage } from "./support.ts";

const COUNT = 40_000;

const yaml = (pager: Service) => `
alerts:
  - { on: [suspended], after: 1s, to: { name: pager, http: "POST ${pager.url}/page" } }

objects:
  Order:
    key: id
    fields: { id: string, customer: string?, qty: integer, price: decimal }

maps:
  toInvoice: # what billing wants
    from: Order
    fields:
      number: body.id
      buyer: body.customer!.toUpperCase() # every order has one
      total: body.price.times(body.qty)

flows:
  orders:
    from: { file: in/*.csv, object: Order }
    steps: [{ map: toInvoice }]
    to: { file: invoices.ndjson }
`;

browserTest("one alert leads to the cause, the map is mended, and 40,000 messages go on", async () => {
  const pager = await Service.start();
  const project = new Project(yaml(pager));
  await addUser(project, "on-call", "deployer", "bodies");
  const hub = await project.serve();
  project.write(
    "in/night.csv",
    `id,customer,qty,price\n${upTo(COUNT)
      .map((id) => `${id},,2,19.90\n`)
      .join("")}`,
  );

  const alert = await until(() => pager.taken[0], 60_000);
  expect(alert).toMatchObject({ cause: "suspended", state: "raised" });
  await until(async () => (await project.json("messages", "summary"))[0].count === COUNT, 60_000);
  const page = await newPage(hub.admin);
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const dialog = page.getByRole("dialog");
  await page.goto(/http:\S+/.exec(alert.text)![0]);
  await page.getByLabel("Name").fill("on-call");
  await page.getByLabel("Password").first().fill(PASSWORD);
  await page.keyboard.press("Enter");

  const cause = page.getByRole("article").filter({ hasText: "40,000 messages" });
  await cause.getByText("map toInvoice, field buyer").waitFor();
  await cause.getByRole("link", { name: /^Open crossdock.yaml/ }).click();
  await page.getByText("With the sample: Cannot read").waitFor();
  await page.locator(":focus").fill('body.customer?.toUpperCase() ?? "WALK-IN"');
  await page.getByText('"WALK-IN"', { exact: true }).first().waitFor();
  await button("Review and deploy").click();
  await dialog.getByText("WALK-IN").first().waitFor();
  await dialog.getByRole("button", { name: "Deploy", exact: true }).click();
  await dialog.waitFor({ state: "detached" });
  expect(project.read("crossdock.yaml")).toMatch(/# what billing wants[^]*WALK-IN.* # every order has one/);

  await page
    .getByRole("navigation")
    .getByRole("link", { name: /^Problems/ })
    .click();
  await cause.getByRole("button", { name: "Resume" }).click();
  await button("Resume 40,000 messages").click();
  await page.getByText("All have gone through.").waitFor({ timeout: 120_000 });
  await page.getByText("Nothing needs attention").waitFor();
  expect(project.records("invoices.ndjson")).toEqual(
    upTo(COUNT).map((id) => ({ number: `${id}`, buyer: "WALK-IN", total: 39.8 })),
  );
  await until(() => pager.taken[1], 90_000);
  expect(pager.taken.map(({ state }) => state)).toEqual(["raised", "cleared"]);

  // In the day, somebody asks.
  await page.keyboard.press("/");
  await page.keyboard.type("4711\n");
  await page.getByRole("link", { name: "4711", exact: true }).click();
  await page.getByRole("heading", { name: "Message 4711" }).waitFor();
  await page.getByText("Resumed").first().waitFor();
  const deeds = (await project.json("audit")).map(({ by, action }: any) => `${by.name} ${action}`);
  expect(deeds).toEqual(expect.arrayContaining(["on-call messages.resume", "on-call releases.deploy"]));
});
