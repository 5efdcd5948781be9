import { expect } from "vitest";
import { ndjson, Project, until, upTo } from "../../support/cli.ts";
import { Service } from "../../support/http.ts";

import type { Role } from "../../../src/admin/access/rights.ts";
import { browserTest, expectAccessible, HOSTILE, openConsole, tabTo } from "./support.ts";

const ORDERS = `
objects:
  Order:
    key: id
    fields: { id: string, qty: { type: integer, min: 1 }, price: decimal, note: string?, card: { type: string?, sensitive: true } }
flows:
  orders:
    from: { file: in/*.ndjson, object: Order }
    steps:
      - map: { fields: { id: body.id, total: body.price.times(body.qty), note: body.note, card: body.card } }
    to: { name: crm, http: "POST \${CRM}/orders" }
`;

async function opened(orders: unknown[], ...roles: Role[]) {
  const crm = await Service.start(({ body }) => (body.note === HOSTILE ? { status: 422, body: HOSTILE } : 200));
  const project = new Project(ORDERS, { "in/a.ndjson": ndjson(orders) });
  project.env.CRM = crm.url;
  await project.run();
  return { crm, project, page: await openConsole(project, await project.serve(), ...roles) };
}

browserTest("an order is found, followed, repaired and saved as a test, all by keyboard", async () => {
  const { crm, project, page } = await opened(
    [
      { id: "4711", qty: 0, price: 5, card: "4111-CANARY" },
      { id: "4712", qty: 1, price: 5, note: "replaces 4711" },
    ],
    "admin",
  );
  const press = async (name: string | RegExp) => (await tabTo(page, name), page.keyboard.press("Enter"));
  await page.goto("/messages");
  await page.getByRole("link", { name: "4712" }).waitFor();
  await tabTo(page, "An id, a key or any text");
  await page.keyboard.type("4711\n");
  await page.getByRole("region", { name: "Others that contain “4711”" }).getByRole("link", { name: "4712" }).waitFor();
  expect(page.url()).toMatch(/\/messages\?q=4711$/);
  await expectAccessible(page);

  await press("4711");
  await page.getByRole("tab", { name: /Typed as Order.*Failed here/, selected: true }).waitFor();
  await expectAccessible(page);
  await press("Repair");
  const editor = page.getByRole("textbox", { name: "The body, as JSON" });
  await until(() => editor.evaluate((element) => element === element.ownerDocument.activeElement));
  const submit = async (body: string) => {
    await page.keyboard.press("Control+A");
    await page.keyboard.insertText(body);
    await press("Resume with this body");
  };
  await submit('{ "id": "4711",\n"qty": three }');
  await page.getByText(/Line 2: the body is not JSON/).waitFor();
  await expectAccessible(page);
  await submit('{ "id": "4711", "qty": 3, "price": 12345678901234567.10, "card": "••••#1" }');
  await page.getByRole("tab", { name: /To crm.*Delivered/ }).waitFor();
  expect(crm.calls.at(-1)!.text).toBe('{"id":"4711","total":37037036703703701.30,"card":"4111-CANARY"}');

  await tabTo(page, /^As it arrived/);
  for (let presses = 0; presses < 3; presses++) await page.keyboard.press("ArrowDown");
  await page.getByRole("tabpanel").getByText("37037036703703701.30").waitFor();
  await page.getByRole("tabpanel").getByText("run again").waitFor();
  await tabTo(page, "Body");
  await page.keyboard.press("ArrowRight");
  await page.locator(".cm-deletedChunk").getByText('"qty"').waitFor();
  await expectAccessible(page);
  expect(await page.content()).not.toContain("CANARY");

  const [download] = await Promise.all([page.waitForEvent("download"), press("Download as a test")]);
  await download.saveAs(project.path(`tests/${download.suggestedFilename()}`));
  expect(await project.json("test")).toMatchObject({ ok: true, passed: 1 });

  const id = page.url().split("/").at(-1)!;
  await page.goto(`/messages?q=${id}`);
  await page.waitForURL(`**/messages/${id}`);
});

browserTest(
  "hostile content stays text, filters stay in the address, and several messages are ended at once",
  async () => {
    const orders = upTo(120).map((n) => ({
      id: n === 1 ? HOSTILE : `o${n}`,
      qty: 1,
      price: 1,
      note: n <= 4 ? HOSTILE : "",
    }));
    const { project, page } = await opened(orders, "admin");
    await page.goto("/messages");
    await page.getByText("50 messages so far").waitFor();
    await page.getByRole("button", { name: "Show more" }).click();
    await page.getByText("100 messages so far").waitFor();

    await page.goto("/messages?since=2020-01-01T00:00:00Z&until=2020-01-02T00:00:00Z");
    await page.getByText("No message matches").waitFor();
    await page.getByText(/Received since: .*20(19|20)/).waitFor();
    await expectAccessible(page);
    await page.getByRole("button", { name: "Remove the filter Received before" }).press("Enter");
    await page.getByText("50 messages so far").waitFor();

    await page.getByLabel("State").selectOption("suspended");
    await page.reload();
    await page.getByText("4 messages", { exact: true }).waitFor();
    await expectAccessible(page);
    await page.getByRole("link", { name: HOSTILE }).click();
    expect(await page.getByRole("textbox", { name: "Its answer" }).textContent()).toBe(HOSTILE);
    await expectAccessible(page);
    await page.goBack();

    for (const key of ["o2", "o3"])
      await page
        .getByRole("row", { name: new RegExp(` ${key} `) })
        .getByRole("checkbox")
        .check();
    await page.getByRole("button", { name: "Terminate selected" }).click();
    await page.getByLabel("Type 2 to confirm").fill("2");
    await page.getByRole("button", { name: "Terminate 2 messages" }).click();
    await page.getByText("2 messages", { exact: true }).waitFor();
    expect((await project.messages("--state", "terminated")).map(({ key }) => key)).toEqual(["o2", "o3"]);

    await page.getByRole("button", { name: "All that match" }).click();
    await page.getByRole("menuitem", { name: "Resume all that match" }).click();
    await page.getByRole("button", { name: "Resume 2 messages" }).waitFor();
    expect(await page.evaluate("window.pwned")).toBeUndefined();
  },
);

browserTest("a search can be stopped and taken up again", async () => {
  const { page } = await opened([{ id: "1", qty: 1, price: 1, note: "needle" }], "admin");
  let endless = true;
  let asked = 0;
  // A store so large that a search finds nothing for a long time.
  await page.route(/\/api\/messages\?.*search=/, (route) => {
    asked++;
    if (endless) return route.fulfill({ json: { messages: [], next: "on", reached: new Date().toISOString() } });
    return route.continue({ url: route.request().url().replace("&cursor=on", "") });
  });
  await page.goto("/messages?q=needle");
  await page.getByText("It has come to those of").waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByText("Stopped before the end.").waitFor();
  await expectAccessible(page);
  const stoppedAt = asked;
  await page.waitForTimeout(300);
  expect(asked).toBe(stoppedAt);
  endless = false;
  await page.getByRole("button", { name: "Go on" }).click();
  await page.getByRole("link", { name: "1", exact: true }).waitFor();
});

browserTest("a viewer sees the way of a message, no content, and no order", async () => {
  const { page } = await opened([{ id: "4711", qty: 1, price: 1, note: HOSTILE }], "viewer");
  await page.goto("/messages?q=4711");
  await page.getByRole("link", { name: "4711" }).waitFor();
  expect(await page.getByRole("checkbox").count()).toBe(0);
  await page.getByRole("link", { name: "4711" }).click();
  await page.getByText("The content is not shown").waitFor();
  expect(await page.getByRole("main").textContent()).toMatch(/answered 422/);
  expect(await page.content()).not.toContain("pwned");
  expect(await page.getByRole("main").getByRole("button").count()).toBe(0);
  await expectAccessible(page);
});
