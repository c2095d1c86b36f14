// The same eight steps as todo.check.
const { test, expect } = require('@playwright/test');
const { randomUUID } = require('node:crypto');

// expect backs off between looks. Watching every frame is the fastest way that Playwright has to wait.
const shows = process.env.WAITS === 'frames'
  ? (page, text, want) => page.waitForFunction(([text, want]) => document.body.innerText.includes(text) === want, [text, want])
  : (page, text, want) => expect(page.getByText(text)).toBeVisible({ visible: want });

for (let n = 0; n < Number(process.env.CHECKS); n++) {
  test(`todo ${n}`, async ({ page }) => {
    const title = `milk ${n}`;
    await page.goto(`/?list=${randomUUID()}`);
    await page.getByRole('textbox', { name: 'New todo' }).fill(title);
    await page.getByRole('button', { name: 'Add' }).click();
    await shows(page, title, true);
    await page.getByRole('checkbox', { name: title }).check();
    await shows(page, '1 of 1 done', true);
    await page.getByRole('button', { name: 'Delete' }).click();
    await shows(page, title, false);
  });
}
