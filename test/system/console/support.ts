import axe from "axe-core";
import { type Browser, type BrowserContextOptions, type Locator, type Page } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { chromiumPath, launch } from "../../../scripts/chromium.js";
import type { Role } from "../../../src/admin/access/rights.ts";
import { until, type Project, type Serving } from "../../support/cli.ts";
import { cookiesFor } from "../../support/login.ts";
import { testIf } from "../tools.ts";

/** `test`, where there is a browser. */
export const browserTest = testIf(chromiumPath !== undefined, "Chromium on PATH");

/** It would set `window.pwned`, and load an image, if a page took it for markup. */
export const HOSTILE = `<img src=x onerror=window.pwned=1><script>window.pwned=1</script>`;

/** The tests of a file share a browser, in which each page has its own cookies and storage. */
let browser: Promise<Browser> | undefined;
afterAll(async () => (await browser)?.close());

/** A page with no login, which goes when the test ends. An uncaught error or a breach of its policy fails the test. */
export async function newPage(baseURL: string, options: BrowserContextOptions = {}): Promise<Page> {
  const viewport = { width: 1360, height: 860 };
  const page = await (await (browser ??= launch())).newPage({ baseURL, viewport, reducedMotion: "reduce", ...options });
  const faults: string[] = [];
  onTestFinished(async () => {
    await page.context().close();
    expect(faults).toEqual([]);
  });
  page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
  page.on("console", (message) => {
    // The browser also logs each request that is refused.
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      faults.push(message.text());
  });
  return page;
}

/** A page on which a new user of these roles, or of every right, is logged in. It has opened nothing yet. */
export async function openConsole(project: Project, hub: Serving, ...roles: Role[]): Promise<Page> {
  const [page, cookies] = await Promise.all([newPage(hub.admin), cookiesFor(project, hub, roles[0], ...roles)]);
  await page.context().addCookies(cookies);
  return page;
}

/** Fails on whatever axe-core finds in the page as it now is, and if `HOSTILE` has become markup. */
export async function expectAccessible(page: Page): Promise<void> {
  await page.evaluate(axe.source);
  // Colours are misjudged while something fades in.
  await until(() =>
    page.evaluate(
      "document.getAnimations().every((one) => one.playState !== 'running' || one.effect.getTiming().iterations > 1)",
    ),
  );
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
  const found = violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
  );
  expect(found).toEqual([]);
  expect(await page.locator("img[src=x], body script").count()).toBe(0);
}

/** As `expectAccessible`, in the dark and in the light. The page must not hold the secret. */
export async function expectBothThemes(page: Page, secret: string): Promise<void> {
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-mantine-color-scheme=${colorScheme}]`).waitFor();
    await expectAccessible(page);
  }
  expect(await page.content()).not.toContain(secret);
}

export const see = (scope: Page | Locator, text: string | RegExp) => scope.getByText(text).first().waitFor();
export const button = (scope: Page | Locator, name: string) => scope.getByRole("button", { name, exact: true });

/** Presses Tab until what has the focus is so named, as someone without a mouse would. */
export async function tabTo(page: Page, name: string | RegExp): Promise<void> {
  for (let presses = 0; presses < 150; presses++) {
    await page.keyboard.press("Tab");
    // A dialog that has just opened moves the focus from a timer, which must not fire after this look.
    await page.evaluate("new Promise((resolve) => setTimeout(resolve))");
    const label = await page.evaluate<string>(
      "((at) => at === document.body ? '' : at.ariaLabel ?? (at.labels?.[0] ?? at).textContent)(document.activeElement)",
    );
    if (typeof name === "string" ? label.trim() === name : name.test(label)) return;
  }
  throw new Error(`the keyboard cannot reach ${name}`);
}
