import { expect } from "vitest";
import { ndjson, Project, stop, until, upTo } from "../../support/cli.ts";
import { post, Service } from "../../support/http.ts";
import {
  browserTest,
  button,
  expectAccessible,
  expectBothThemes,
  HOSTILE,
  openConsole,
  see,
  tabTo,
} from "./support.ts";

const TOKEN = "s3cr3t-t0ken-of-the-erp";
/** It has all that an address or a page could trip over. */
const ODD_FLOW = "<img src=x onerror=window.pwned=1> a/b?c#d 100%";

/** 30 orders that the ERP refuses, 3 that the map cannot take, and a warehouse that is down. */
async function outage() {
  const erp = await Service.start(({ headers }) => ({ status: 422, body: `${HOSTILE} ${headers.authorization}` }));
  const warehouse = await Service.start();
  warehouse.down();
  const project = new Project(`
systems:
  erp: { url: "${erp.url}", auth: { bearer: "${TOKEN}" } }
  warehouse: ${warehouse.url}
flows:
  orders:
    from: { http: POST /orders, key: body.id }
    steps:
      - map: { fields: { id: body.id, city: body.address.city } }
    to: { system: erp, http: POST /orders, concurrency: 2 }
  "${ODD_FLOW}":
    from: { http: POST /picks }
    to: { system: warehouse, http: POST /picks, retry: { maxDelay: 1s } }
`);
  const hub = await project.serve();
  const orders = upTo(30).map((n) => ({ id: `${HOSTILE} ${n}`, address: { city: "Kiel" } }));
  await post(`${hub.url}/orders`, [...orders, ...upTo(3).map((id) => ({ id }))]);
  await post(
    `${hub.url}/picks`,
    upTo(7).map((id) => ({ id })),
  );
  await project.untilMessages(33, "--state", "suspended");
  return { erp, warehouse, project, hub };
}

browserTest("an outage is shown by its causes, and worked off", async () => {
  const { erp, warehouse, project, hub } = await outage();
  const page = await openConsole(project, hub);
  await page.goto("/");
  await see(page, "33 messages are suspended, and warehouse is down.");
  await page.getByRole("link", { name: `Flow ${ODD_FLOW}` }).waitFor();
  expect(await page.title()).toBe("Overview · crossdock");
  await expectBothThemes(page, TOKEN);

  await page.getByRole("link", { name: "See the problems" }).click();
  const cause = (text: string) => page.getByRole("article").filter({ hasText: text });
  const [refused, unmapped, down] = ["http.422", "suspended in ordersmap.", "warehouse is down"].map(cause);
  await see(refused, `${HOSTILE} Bearer [secret]`);
  await see(down, /next try in|trying again now/);
  await see(down, `7 messages waiting in ${ODD_FLOW}`);
  expect(await unmapped.getByRole("link", { name: "Open crossdock.yaml:9" }).getAttribute("href")).toMatch(
    /^\/project\?file=crossdock.yaml&line=9&message=/,
  );
  expect(await refused.getByRole("link", { name: "30 messages" }).getAttribute("href")).toBe(
    "/messages?state=suspended&flow=orders&to=erp+POST+%2Forders&code=http.422",
  );
  await expectBothThemes(page, TOKEN);

  // Terminating takes the number, typed. Enter alone does nothing.
  const dialog = page.getByRole("dialog");
  await button(unmapped, "Terminate").click();
  await dialog.getByLabel("Type 3 to confirm").press("Enter");
  expect(await button(dialog, "Terminate 3 messages").isDisabled()).toBe(true);
  expect(await project.messages("--state", "terminated")).toEqual([]);
  // One that fails after the preview is not taken with them.
  await post(`${hub.url}/orders`, { id: 4 });
  await project.untilMessages(34, "--state", "suspended");
  await dialog.getByLabel("Type 3 to confirm").fill("3");
  await button(dialog, "Terminate 3 messages").click();
  await see(page, "Terminated 3 messages.");
  expect((await project.messages("--state", "terminated")).map(({ key }) => key)).toEqual(["1", "2", "3"]);
  await project.cli("messages", "terminate", "--key", "4");
  await unmapped.waitFor({ state: "detached" });

  await button(refused, "Resume").click();
  await see(dialog, "25 more");
  await see(dialog, `${HOSTILE} 1`);
  await expectBothThemes(page, TOKEN);
  let open = () => {};
  const gate = new Promise<void>((resolve) => (open = resolve));
  let calls = 0;
  erp.reply = async ({ body }) => {
    if (++calls > 10) await gate;
    return body.id.endsWith(" 30") ? 422 : 200;
  };
  await button(dialog, "Resume 30 messages").click();
  await see(page, "20 still waiting");
  await expectAccessible(page);
  open();
  await see(page, "1 suspended since.");
  expect(erp.taken).toHaveLength(29);

  erp.reply = () => 200;
  await warehouse.up();
  await page.getByRole("link", { name: "1 message", exact: true }).waitFor();
  await button(refused, "Resume").click();
  await button(dialog, "Resume 1 message").click();
  await see(page, "Nothing needs attention");
  await page.getByRole("link", { name: "Overview" }).click();
  await see(page, "All is well");

  await stop(hub);
  await see(page, "The hub cannot be reached");
  expect(await page.getByText("All is well").count()).toBe(0);
  await expectAccessible(page);
});

browserTest("the keyboard alone finds a problem, resumes it, pauses a flow and searches", async () => {
  const { erp, project, hub } = await outage();
  const page = await openConsole(project, hub, "operator");
  const press = async (name: string | RegExp) => {
    await tabTo(page, name);
    await page.keyboard.press("Enter");
  };
  await page.goto("/");
  await see(page, "33 messages are suspended");
  await press("Skip to the content");
  await press("See the problems");
  await see(page, "http.422");
  erp.reply = () => 200;
  await press("Resume");
  await see(page, "25 more");
  await press("Resume 30 messages");
  await see(page, "All have gone through.");

  await press("Overview");
  await press(`Flow ${ODD_FLOW}`);
  await page.getByRole("heading", { name: ODD_FLOW }).waitFor();
  await see(page, "warehouse POST /picks");
  await press("Pause");
  await press("Pause the flow");
  await see(page, `${ODD_FLOW} is paused.`);
  await button(page, "Resume").waitFor();
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect((await project.json("flows", "list"))[1]).toMatchObject({ flow: ODD_FLOW, state: "paused" });
  await expectBothThemes(page, TOKEN);

  await page.keyboard.press("/");
  await page.keyboard.type("a/b 4711\n");
  await page.waitForURL(/\/messages\?.*=a%2Fb\+4711/);
});

browserTest("a viewer is offered no order and shown no answer, on a phone too", async () => {
  const { project, hub } = await outage();
  const page = await openConsole(project, hub, "viewer");
  await page.setViewportSize({ width: 375, height: 700 });
  for (const [path, text] of [
    ["/", "33 messages are suspended"],
    ["/problems", "http.422"],
    ["/flows", "POST /orders"],
    ["/flows/orders", "erp POST /orders"],
    ["/reports", "By flow"],
    ["/releases/1", "This screen needs the right"],
    ["/nowhere", "There is no screen at this address"],
  ]) {
    await page.goto(path);
    await see(page, text);
    expect(await page.getByRole("button", { name: /Resume|Terminate|Pause|Log more/ }).count(), path).toBe(0);
    expect(await page.getByText("Bearer [secret]").count(), path).toBe(0);
    expect(await page.evaluate("document.documentElement.scrollWidth"), path).toBe(375);
    await expectAccessible(page);
  }
  await button(page, "Menu").click();
  expect(await page.getByRole("navigation").getByRole("link", { name: "Project" }).count()).toBe(0);
  await page.getByRole("link", { name: /Problems/ }).click();
  await see(page, "http.422");
});

browserTest("runs are started with params, cancelled and reported", async () => {
  const project = new Project(
    `
flows:
  nightly:
    from: { file: in/*.ndjson, schedule: "15 2 29 2 *", timezone: Europe/Berlin }
    steps:
      - set: { day: headers.params.day }
    to: { file: out.ndjson }
`,
    { "in/a.ndjson": ndjson(upTo(4).map((id) => ({ id }))) },
  );
  const hub = await project.serve();
  const page = await openConsole(project, hub);
  const dialog = page.getByRole("dialog");
  await page.goto("/reports");
  await see(page, "Nothing happened in this time");
  await page.goto("/flows");
  await button(page, "Run now nightly").click();
  await button(dialog, "Add a param").click();
  await dialog.getByLabel("Name of param 1").fill("day");
  await dialog.getByLabel("Value of param 1").fill(HOSTILE);
  await expectAccessible(page);
  await button(dialog, "Start the run").click();
  await until(() => project.records("out.ndjson").length === 4);
  expect(project.records("out.ndjson")[0]).toEqual({ id: 1, day: HOSTILE });

  await page.getByRole("link", { name: "nightly", exact: true }).click();
  await see(page, `day=${HOSTILE}`);
  await see(page.getByRole("list", { name: "The next runs" }), /29 Feb|28 Feb/);
  await project.cli("flows", "pause", "nightly");
  await project.cli("flows", "trigger", "nightly");
  await see(page, "pending");
  await button(page, "Cancel runs").click();
  await see(dialog, "drop 1 pending run, and terminate 0 messages");
  await button(dialog, "Cancel the runs").click();
  await dialog.waitFor({ state: "detached" });
  await button(page, "Resume").click();
  await see(page, "nightly goes on.");
  expect(await project.json("flows", "list")).toMatchObject([{ state: "active", pending: 0 }]);
  await button(page, "Log more").click();
  await page.getByRole("menuitem", { name: /Debug/ }).click();
  await see(page, "Log: debug");
  await expectBothThemes(page, TOKEN);

  await page.getByRole("link", { name: "Report", exact: true }).click();
  await page.getByRole("region", { name: "By hour", exact: true }).getByRole("link", { name: "4 received" }).waitFor();
  await expectBothThemes(page, TOKEN);
  await page.getByText("30 days").click();
  await page.getByRole("region", { name: "By day", exact: true }).getByRole("link", { name: "4 received" }).waitFor();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("This report as CSV").click()]);
  const csv = Buffer.concat(await (await download.createReadStream()).toArray()).toString();
  expect(csv).toMatch(/,nightly,4,/);
});

browserTest("the map keeps still, finds one flow among 200, and asks nothing while it is hidden", async () => {
  const flows = upTo(200).map(
    (n) => `  flow-${n}: { from: { http: POST /in/${n} }, to: { file: out/${n % 9}.ndjson } }\n`,
  );
  const project = new Project(`flows:\n${flows.join("")}`);
  const hub = await project.serve();
  await project.cli("flows", "pause", "flow-177");
  const page = await openConsole(project, hub);
  await page.goto("/");
  await see(page, "Nothing has failed, but flow-177 is paused.");
  await see(page, "12 of 200 flows");
  const nodes = page.getByRole("list", { name: "Sources, flows and destinations" }).getByRole("listitem");
  const places = () => nodes.evaluateAll((all) => all.map((node) => node.getAttribute("style")));
  await page.getByRole("link", { name: "Flow flow-177" }).waitFor();
  const before = await places();
  await post(
    `${hub.url}/in/177`,
    upTo(5000).map((id) => ({ id })),
  );
  await see(nodes, "5,000 waiting");
  expect(await places()).toEqual(before);
  await expectAccessible(page);

  await page.getByLabel("Filter the flows").fill("flow-150");
  await until(async () => (await nodes.count()) === 3);

  const asked: string[] = [];
  await page.evaluate(`Object.defineProperty(document, "visibilityState", { value: "hidden" })`);
  await page.waitForTimeout(300);
  page.on("request", (request) => asked.push(request.url()));
  await page.waitForTimeout(6000);
  expect(asked).toEqual([]);
});
