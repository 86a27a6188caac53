import { mkdirSync } from "node:fs";
import { test } from "node:test";
import { Base, story } from "./base.js";
import { DESK, PHONE, assertAccessible, assertFits, go, open, served, settled, shows } from "./browser.js";
import { VIEWS } from "./views.js";

const { SCREENSHOTS } = process.env;
if (SCREENSHOTS) mkdirSync(SCREENSHOTS, { recursive: true });

test("every view says what it should, is accessible in light and dark, and fits a phone", async (t) => {
  const page = await open(t, await served(t, story()));
  await settled(page);
  for (const [name, [address, ...parts]] of Object.entries(VIEWS)) {
    await t.test(name, async () => {
      for (const [look, size, colorScheme, only] of [
        ["light", DESK, "light"],
        ["dark", DESK, "dark", ["color-contrast"]],
        ["phone", PHONE, "light", ["target-size", "scrollable-region-focusable"]],
      ]) {
        await page.setViewportSize(size);
        await page.emulateMedia({ colorScheme });
        await page.locator(`:root[data-theme=${colorScheme}]`).waitFor();
        if (look === "light") await go(page, address);
        if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/${name} ${look}.png`, fullPage: true });
        if (look === "light") await shows(page.locator("main"), ...parts);
        await assertFits(page);
        await assertAccessible(page, only);
      }
    });
  }
});

test("each view of an empty base says what to do", async (t) => {
  const page = await open(t, await served(t, new Base()));
  for (const [section, advice] of [
    ["Applications", "corollary load"],
    ["Components", "corollary load"],
    ["Verify next", "corollary load"],
    ["Conflicts", "No conflicts"],
    ["Suspects", "corollary load"],
    ["Deviations", "/v1/events"],
    ["Rankings", "corollary rank"],
    ["Console", "choose a relation"],
  ]) {
    await page.locator("#sections").getByRole("link", { name: section }).click();
    await shows(page.locator("h1"), section);
    await shows(page.locator(".empty"), advice);
    if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/empty ${section}.png` });
  }
});
