import type { Locator, Page, Route } from "playwright-core";
import { expect } from "vitest";
import { Project, until } from "../../support/cli.ts";
import { post, Service } from "../../support/http.ts";
import { PASSWORD } from "../../support/login.ts";
import { browserTest, expectAccessible, HOSTILE, openConsole } from "./support.ts";

const button = (within: Page | Locator, name: string | RegExp) => within.getByRole("button", { name, exact: true });
const field = (within: Page | Locator, name: string) =>
  within.getByLabel(name, { exact: true }).and(within.locator("input, textarea, select"));
const sound = (page: Page) => page.getByRole("status", { name: "Check" }).getByText("No faults").waitFor();

/** Picks from a list by keyboard, and waits for the focus to reach the field that this adds. */
async function pick(page: Page, opener: Locator, name: string): Promise<void> {
  await opener.press("Enter");
  await page.getByPlaceholder("Search", { exact: true }).fill(name);
  await page.locator(`[data-combobox-selected][aria-label="${name}"]`).waitFor();
  await page.keyboard.press("Enter");
  await page.locator("[data-path] :focus").first().waitFor();
}

async function type(input: Locator, text: string): Promise<void> {
  await input.fill(text);
  await input.blur();
}

async function add(page: Page, what: string, name: string): Promise<void> {
  await button(page, `New ${what}`).press("Enter");
  await field(page.getByRole("dialog"), "Name").fill(name);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name, exact: true }).waitFor();
  await page.locator("[data-path] :focus").first().waitFor();
}

async function deploy(page: Page, release: number): Promise<void> {
  await button(page, "Review and deploy").click();
  await button(page.getByRole("dialog"), "Deploy").click();
  await page.getByText(`Release ${release} is deployed`).waitFor();
  await page.getByRole("dialog").waitFor({ state: "hidden" });
}

browserTest("a system, an object, a map and a flow are built and deployed by forms alone", async () => {
  const billing = await Service.start();
  const project = new Project("# Our hub\n", { ".env": "BILLING_TOKEN=canary-token\n" });
  // The hub opens no port for routes until it has one.
  const spare = await Service.start();
  spare.down();
  const hub = await project.serve("--port", new URL(spare.url).port);
  const page = await openConsole(project, hub, "deployer");
  await page.goto("/project");
  await page.getByText("This project defines nothing yet").waitFor();

  await add(page, "system", "crm");
  await type(field(page, "url"), billing.url);
  await pick(page, button(page, "Add an option"), "auth");
  await pick(page, button(page, "Add an option to auth"), "bearer");
  await type(field(page, "bearer"), "typed");
  await page.getByText("This secret would be written into the file").waitFor();
  await type(field(page, "bearer"), "${BILLING_TOKEN}");

  const objects = {
    Order: { id: "string", qty: "integer", price: "decimal" },
    Invoice: { id: "string", total: "decimal", dept: "string" },
  };
  for (const [object, fields] of Object.entries(objects)) {
    await add(page, "object", object);
    for (const [name, kind] of Object.entries(fields)) {
      await field(page, "New field").fill(name);
      await page.keyboard.press("Enter");
      await type(field(page, `Type of ${name}`), kind);
    }
    await type(field(page, "key"), "id");
  }
  await button(page, /^Rules of total/).click();
  await pick(page, button(page.getByRole("group", { name: "Rules of total" }), "Add an option"), "min");
  await type(field(page, "min"), "1.10");
  await expectAccessible(page);

  await add(page, "map", "toInvoice");
  await type(field(page, "from"), "Order");
  await type(field(page, "to"), "Invoice");
  await button(page, "Match 1 field by name").click();
  await field(page, "How dept is made").selectOption("Constant");
  await type(field(page, "dept"), "007");
  await field(page, "total").fill("body.pr");
  await page.getByRole("option", { name: /^price/ }).waitFor();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.keyboard.type(" * body.qty");
  expect(await field(page, "total").inputValue()).toBe("body.price * body.qty");
  await page
    .locator('[data-path*="total"]')
    .getByText(/decimal/i)
    .first()
    .waitFor();
  await expectAccessible(page);
  await type(field(page, "total"), "body.qty > 0 ? body.price.times(body.qty) : body.price");
  await page.getByLabel("Sample", { exact: true }).fill('{ "id": "1", "qty": 3, "price": 1.10 }');
  await page.getByLabel("Result").getByText("3.30").waitFor();

  await add(page, "flow", "orders");
  const from = page.getByRole("region", { name: "From" });
  await pick(page, button(from, "Choose a kind"), "http");
  await type(field(from, "http"), "POST /orders");
  await type(field(from, "object"), "Order");
  await pick(page, button(page, "Add a step"), "map");
  await type(field(page, "map"), "toInvoice");
  await pick(page, button(page, "Add a step"), "filter");
  await type(field(page, "filter"), "!(body.qty > 100)");
  await button(page, "Move step 2 up").click();
  const to = page.getByRole("region", { name: "To" });
  await pick(page, button(to, "Add a destination"), "http");
  await type(field(to, "http"), "POST /invoices");
  await type(field(to, "system"), "crm");
  await sound(page);
  await expectAccessible(page);

  await page.getByRole("link", { name: /^crm/ }).click();
  await button(page, "Rename crm").click();
  await field(page.getByRole("dialog"), "Name").fill("billing");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "billing" }).waitFor();
  await page.reload();
  await deploy(page, 2);

  expect(project.read("crossdock.yaml")).toBe(`# Our hub
systems:
  billing: { url: ${billing.url}, auth: { bearer: "\${BILLING_TOKEN}" } }

objects:
  Order:
    key: id
    fields:
      id: string
      qty: integer
      price: decimal
  Invoice:
    key: id
    fields:
      id: string
      total: { type: decimal, min: 1.10 }
      dept: string

maps:
  toInvoice:
    from: Order
    to: Invoice
    fields:
      id: body.id
      total: "body.qty > 0 ? body.price.times(body.qty) : body.price"
      dept: { value: 007 }

flows:
  orders:
    from:
      http: POST /orders
      object: Order
    steps:
      - filter: "!(body.qty > 100)"
      - map: toInvoice
    to:
      - http: POST /invoices
        system: billing
`);

  expect((await post(`${spare.url}/orders`, { id: "0042", qty: 2, price: "19.90" })).status).toBe(202);
  const call = await until(() => billing.calls[0]);
  expect(call.headers.authorization).toBe("Bearer canary-token");
  expect(call.text).toContain('{"id":"0042","total":39.80,"dept":"007"}');
});

const MAIN = `include: maps.yaml # ${HOSTILE}
systems: { erp: "postgres://app:canary-word@db.invalid/erp" }
flows:
  orders:
    from: { http: POST /orders }
    steps: [{ map: toInvoice }]
    to: { file: out.ndjson }
`;
const MAPS = `# Maps
maps:
  toInvoice:
    fields:
      number:   body.id   # as it came

      # The buyer
      buyer: 'body.customer.name'
      status: { value: open }
`.replaceAll("\n", "\r\n");

browserTest("a map is mended from its error, while somebody edits its file", async () => {
  const project = new Project(MAIN, { "maps.yaml": MAPS });
  const hub = await project.serve();
  const page = await openConsole(project, hub);
  const answers: Promise<string>[] = [];
  page.on("response", (response) => void answers.push(response.text().catch(() => "")));
  const dialog = page.getByRole("dialog");
  await post(`${hub.url}/orders`, { id: "4711", customer: null, name: HOSTILE });
  const { id } = await until(async () => (await project.messages("--state", "suspended"))[0]);

  await page.goto(`/project?file=maps.yaml&line=8&message=${id}`);
  await page.getByRole("region", { name: "Try it" }).getByText("map.failed").waitFor();
  await page.locator('[data-path*="buyer"]').getByText("With the sample").first().waitFor();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.type("body.customer?.name ?? body.name");
  await page.getByLabel("Result").getByText("onerror").waitFor();
  await sound(page);

  await button(page, "Review and deploy").click();
  await dialog.getByLabel("Your draft: maps.yaml").waitFor();
  const deployAsFileIsSaved = async (text: string) => {
    const saveFirst = (route: Route) => (project.write("maps.yaml", text), route.continue());
    await page.route("**/api/project/deploy", saveFirst, { times: 1 });
    await button(dialog, "Deploy").click();
  };
  await deployAsFileIsSaved(MAPS.replace("open", "new"));
  await dialog.getByText("Both changes are kept").waitFor();
  await expectAccessible(page);
  expect(project.read("maps.yaml")).toBe(MAPS.replace("open", "new"));

  await deployAsFileIsSaved(MAPS.replace("open", "new").replace("customer.name", "buyer"));
  await dialog.getByLabel("The folder: maps.yaml", { exact: true }).getByText("body.buyer").waitFor();
  expect(await button(dialog, "Deploy").isDisabled()).toBe(true);
  await page.emulateMedia({ colorScheme: "dark" });
  await dialog.getByRole("radio", { name: "Your draft" }).check();
  await button(dialog, "Use these choices").click();
  await button(dialog, "Deploy").click();
  await page.getByText("Release 2 is deployed").waitFor();
  const mended = MAPS.replace("open", "new").replace("customer.name", "customer?.name ?? body.name");
  expect(project.read("maps.yaml")).toBe(mended);

  await button(page, "Resume the suspended messages").click();
  await dialog.getByRole("button", { name: /^Resume/ }).click();
  expect(await until(() => project.records("out.ndjson")[0])).toEqual({
    number: "4711",
    buyer: HOSTILE,
    status: "new",
  });

  await page.getByText("YAML", { exact: true }).click();
  await page.getByLabel("maps.yaml", { exact: true }).and(page.locator(":focus")).waitFor();
  await page.keyboard.press("End");
  await page.keyboard.type("\ndescripton: typed");
  await page.locator(".cm-lint-marker-error").waitFor();
  await expectAccessible(page);
  await page.keyboard.press("Home");
  for (let count = 0; count < "descript".length; count++) await page.keyboard.press("ArrowRight");
  await page.keyboard.type("i");
  await page.getByText("Form", { exact: true }).click();
  expect(await field(page, "description").inputValue()).toBe("typed");

  await page.getByRole("link", { name: "orders", exact: true }).click();
  await pick(page, button(page, "Add a destination"), "file");
  await page.keyboard.type("copy.ndjson");
  await deploy(page, 3);
  expect(project.read("maps.yaml")).toBe(mended.replace("toInvoice:\r\n", "$&    description: typed\r\n"));
  expect(project.read("crossdock.yaml")).toBe(
    MAIN.replace("to: { file: out.ndjson }", "to:\n      - { file: out.ndjson }\n      - { file: copy.ndjson }"),
  );
  expect((await Promise.all(answers)).join()).not.toContain("canary-word");
});

const RICH = `x-patient: &patient { attempts: 20, delay: 1s }
systems:
  erp: { url: "postgres://app@db.invalid/erp", password: canary-word }
  files: \${FILES_URL:-ftp://files.invalid/in}
objects:
  Order: { key: [id], verbs: create, fields: { id: string, lines: "Line[]?", country: { type: string, in: [DE, FR] } } }
  Line: { fields: { sku: string, qty: { type: integer, min: 2 } } }
lookups: { countries: { DE: Germany } }
maps:
  line: { from: Line, to: Line, fields: { sku: body.sku, qty: body.qty } }
  order:
    from: Order
    fields:
      name: 'lookup("countries", body.country) + " is where this order, whose expression is a long one, is from: " + body.id'
      head: { fields: { id: body.id } }
      lines: { each: body.lines, map: line }
flows:
  orders:
    from: { file: in/*.csv, format: { type: csv, delimiter: ";" }, object: Order, schedule: every 1h }
    steps:
      - dedupe: body.id
      - choose: [{ when: body.country === "DE", steps: [{ set: { home: true } }] }, { otherwise: [] }]
      - invoke: { flow: price, into: price }
    to: { file: out.ndjson, retry: *patient }
  price: { steps: [{ map: { fields: { net: 1 } } }], reply: true }
alerts: [{ on: suspended, to: { file: alerts.ndjson } }]
limits: { record: 1MiB }
`;

browserTest("every part of a project has a form, and looking at it changes nothing", async () => {
  const project = new Project(RICH);
  const page = await openConsole(project, await project.serve());
  await page.goto("/project");
  await sound(page);
  const outline = page.getByRole("navigation", { name: "Project" });
  for (const link of await outline.getByRole("link").all()) {
    const name = (await link.textContent())!;
    await link.click();
    await page.getByRole("heading", { name, exact: true, level: 2 }).first().waitFor();
    for (const input of await page.locator("[data-path] textarea").all()) await input.focus();
    if (["orders", "order", "Alerts"].includes(name)) await expectAccessible(page);
  }
  expect(await button(page, "Discard").isDisabled()).toBe(true);

  await outline.getByRole("link", { name: "orders" }).click();
  await type(field(page, "attempts"), "5");
  await page.getByRole("link", { name: /^Line/ }).click();
  await button(page, "Rename Line").click();
  await field(page.getByRole("dialog"), "Name").fill("Item");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Item" }).waitFor();
  await button(page, "Delete Item").click();
  await button(page.getByRole("dialog"), "Delete").click();
  await button(page, /^\d faults?$/).waitFor();
  await button(page, "Undo").click();

  await page.context().clearCookies();
  await page.reload();
  await page.getByRole("textbox", { name: "Name" }).fill("admin");
  await page.locator("input[type=password]").fill(PASSWORD);
  await page.keyboard.press("Enter");
  await deploy(page, 2);
  const expected = RICH.replaceAll("Line", "Item").replace("*patient", "{ attempts: 5, delay: 1s }");
  expect(project.read("crossdock.yaml")).toBe(expected);
});

browserTest("a sync and a collaboration are edited by forms", async () => {
  const project = new Project(`systems: { crm: "sqlite:crm.db", erp: "sqlite:erp.db", shop: "https://shop.invalid" }
objects:
  Lead: { fields: { name: string } }
`);
  const page = await openConsole(project, await project.serve(), "deployer");
  await page.goto("/project");
  await add(page, "sync", "leads");
  await type(field(page, "object"), "Lead");
  for (const [member, kind, values] of [
    ["crm", "table", { system: "crm", table: "leads", id: "no" }],
    ["erp", "table", { system: "erp", table: "leads", id: "id" }],
  ] as const) {
    await field(page, "New name").last().fill(member);
    await page.keyboard.press("Enter");
    await pick(page, button(page, "Choose a kind"), kind);
    for (const [name, value] of Object.entries(values)) await type(field(page, name).last(), value);
  }
  await sound(page);
  await expectAccessible(page);

  await add(page, "collaboration", "items");
  await type(field(page, "use"), "item-sync");
  await page.getByText('items needs "members"').first().waitFor();
  await field(page, "New name").fill("shop");
  await page.keyboard.press("Enter");
  await pick(page, button(page, "Choose a kind"), "list");
  await type(field(page, "http").first(), "GET /products");
  await page.getByText("YAML", { exact: true }).click();
  await page.getByText("GET /products").waitFor();
  await expectAccessible(page);
});
