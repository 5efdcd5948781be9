// node scripts/screenshots.js          the README's two pictures, into docs/images
// node scripts/screenshots.js FOLDER   every screen: light, dark and narrow
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { launch } from "./chromium.js";
import { Demo } from "./demo/hub.js";
import { root } from "./shared.js";

const [folder] = process.argv.slice(2);
const WIDE = { width: 1280, height: 830 };
const LOOKS = {
  light: { colorScheme: "light", viewport: WIDE },
  dark: { colorScheme: "dark", viewport: WIDE },
  narrow: { colorScheme: "light", viewport: { width: 390, height: 800 } },
};

const demo = new Demo();
const user = { name: "operator", password: randomUUID() };
const browser = await launch();

async function open(look) {
  const page = await browser.newPage({ ...look, baseURL: demo.admin, reducedMotion: "reduce" });
  const answer = await page.request.post("/api/session", { data: user, headers: { "crossdock-console": "1" } });
  if (!answer.ok()) throw new Error(await answer.text());
  return page;
}

async function shoot(page, address, path, whole) {
  await page.goto(address);
  await page.getByRole("heading", { level: 1 }).waitFor();
  await page.getByRole("status", { name: "Loading" }).first().waitFor({ state: "detached" });
  // Charts and editors draw once they know their size.
  await sleep(1500);
  const window = page.viewportSize();
  // Playwright's own fullPage would cut the navigation off at the window's height.
  if (whole)
    await page.setViewportSize({ ...window, height: await page.evaluate("document.documentElement.scrollHeight") });
  await sleep(300);
  await page.screenshot({ path });
  await page.setViewportSize(window);
  console.log(path);
}

async function everyScreen(look, options) {
  const page = await open(options);
  const [{ example }] = await (await page.request.get("/api/messages/summary")).json();
  const screens = {
    overview: "/",
    problems: "/problems",
    messages: "/messages",
    message: `/messages/${example}`,
    flows: "/flows",
    flow: "/flows/invoices",
    "flow-runs": "/flows/top-customers",
    reports: "/reports",
    project: "/project",
    map: "/project/maps/toInvoice",
    releases: "/releases",
    access: "/access",
  };
  for (const [name, address] of Object.entries(screens))
    await shoot(page, address, join(folder, `${name}-${look}.png`), true);
  await page.context().clearCookies();
  await shoot(page, "/", join(folder, `login-${look}.png`));
  await page.close();
}

try {
  await demo.prepare();
  await demo.cli(["users", "add", user.name, "--role", "admin", "--password-stdin"], { input: user.password });
  if (folder) await demo.yesterday();
  await demo.serve();
  // The traffic chart needs something to show.
  await sleep(folder ? 15_000 : 80_000);
  demo.breakDown();
  await sleep(folder ? 15_000 : 45_000);
  if (folder) {
    for (const [look, options] of Object.entries(LOOKS)) await everyScreen(look, options);
  } else {
    await shoot(await open(LOOKS.light), "/", join(root, "docs/images/overview.png"));
    await shoot(await open(LOOKS.dark), "/problems", join(root, "docs/images/problems.png"));
  }
} finally {
  await browser.close();
  await demo.stop();
}
