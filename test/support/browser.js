// Opens pages in an installed Chromium.

import { existsSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';

const executablePath =
  process.env.HYPERFEATURES_CHROMIUM ||
  ['chromium', 'chromium-browser', 'google-chrome']
    .flatMap((name) => process.env.PATH.split(path.delimiter).map((dir) => path.join(dir, name)))
    .find(existsSync);

/** The options of a test that calls {@link startBrowser}. */
export const needsChromium = {
  skip: !executablePath && 'needs Chromium: install it, or set HYPERFEATURES_CHROMIUM',
};

/** Returns open(file). `problems` gathers a page's errors, dialogs and requests for anything else. */
export async function startBrowser(t) {
  const browser = await chromium.launch({ executablePath });
  t.teardown(() => browser.close());
  return async (file) => {
    const { href } = pathToFileURL(file);
    const page = await browser.newPage({ offline: true, viewport: { width: 1200, height: 800 } });
    const problems = [];
    page.on('console', (message) => problems.push(message.text()));
    page.on('dialog', (dialog) => problems.push(dialog.message()) && dialog.dismiss());
    page.on('request', (request) => request.url() !== href && problems.push(request.url()));
    await page.goto(href);
    return { page, problems };
  };
}
