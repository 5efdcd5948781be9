import { expect } from "vitest";
import { withToken } from "../../support/login.ts";
import { IBAN, Shop, untilInstance, waitsForPayment } from "../instances/shop.ts";
import { browserTest, expectAccessible, HOSTILE, openConsole, see, tabTo } from "./support.ts";

browserTest("a suspended instance is found from the overview, and is retried with the keyboard", async () => {
  const shop = await Shop.open();
  const { project, hub } = shop;
  const [api, page] = await Promise.all([withToken(project, hub), openConsole(project, hub, "admin")]);
  await Promise.all([shop.order(HOSTILE, "fails"), shop.order("A-2", "long")]);
  await Promise.all([untilInstance(api, HOSTILE, "suspended"), untilInstance(api, "A-2", "waiting", waitsForPayment)]);
  const follow = (name: string | RegExp) => page.getByRole("link", { name }).first().click();
  const press = async (name: string | RegExp) => {
    await tabTo(page, name);
    await page.keyboard.press("Enter");
  };
  const dialog = page.getByRole("dialog");

  await page.goto("/");
  await see(page, "1 instance is suspended.");
  await page.getByRole("link", { name: "Process fulfil" }).waitFor();
  await expectAccessible(page);
  await follow("See the problems");
  await see(page, "1 instance of fulfil suspended");
  await expectAccessible(page);

  await follow("See an example");
  await see(page, "The undo release failed");
  await press(/^Body: Called reserve/);
  await see(page, '"account": "••••"');
  expect(await page.content()).not.toContain(IBAN);
  await expectAccessible(page);
  shop.mend();
  await press("Retry");
  await dialog.getByText("This will retry 1 instance.").waitFor();
  await expectAccessible(page);
  await press("Retry 1 instance");
  await see(page, "Nothing is left to undo");
  await see(page, "Retried by an operator");

  await page.emulateMedia({ colorScheme: "dark" });
  await follow("Processes");
  await see(page, "It waits for a message of payments with the key A-2.");
  await expectAccessible(page);
  await page.getByLabel("Key", { exact: true }).fill("A-2");
  await page.keyboard.press("Enter");
  await see(page, "Instances that match");
  await follow("A-2");
  await see(page, "Events 75 to 124 of 124.");
  await see(page, /times out in 3 d/);
  await expectAccessible(page);
  await page.getByRole("button", { name: "Page 1" }).click();
  await see(page, "Events 1 to 50 of 124.");

  await follow("See the message");
  await page.getByRole("region", { name: "Went on in" }).getByRole("link", { name: "A-2" }).click();
  await page.getByRole("button", { name: "Terminate" }).click();
  await dialog.getByLabel("Undo its calls first").check();
  await dialog.getByRole("button", { name: "Terminate 1 instance" }).click();
  await see(page, "Called release, to undo reserve (step 1)");
  await see(page, "Nothing is left to undo");
});

browserTest("an outage is one problem, and a viewer sees the next try but gives no order", async () => {
  const shop = await Shop.open();
  const page = await openConsole(shop.project, shop.hub, "viewer");
  shop.erp.down();
  await shop.order("A-1");
  await page.goto("/problems");
  const cause = page.getByRole("article").filter({ hasText: "erp is down" });
  await cause.getByRole("link", { name: "See the instances of fulfil that wait" }).click();
  await page.getByRole("link", { name: "A-1" }).click();
  await page.getByText("the call of reserve does not get through").waitFor();
  await page.getByText(/next try in|trying again now/).waitFor();
  expect(await page.getByRole("button", { name: /Retry|Terminate|Body/ }).count()).toBe(0);
  await expectAccessible(page);
  await shop.erp.up();
  await page.getByText("It waits for a message of payments").waitFor();
});
