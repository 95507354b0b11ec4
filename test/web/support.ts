import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import type { Sandbox } from '../support/index.js';

const PATIENCE_MS = 30_000;
/** The whole browser takes half as long again, and an emulated GPU only costs time. */
const CHROMIUM = {
  executablePath: '/usr/bin/chromium-headless-shell',
  args: ['--disable-gpu', '--disable-software-rasterizer'],
};

/** Debian's own build, which Playwright drives through WebDriver BiDi. It cannot make one page prefer dark, so all do. */
const FIREFOX = {
  channel: 'moz-firefox',
  executablePath: '/usr/bin/firefox-esr',
  firefoxUserPrefs: { 'layout.css.prefers-color-scheme.content-override': 0 },
};

const isFirefox = process.env.EPOCHFS_TEST_BROWSER === 'firefox';

/** Later releases of Playwright send a command that Firefox ESR does not know. */
async function launchBrowser() {
  return isFirefox ? (await import('playwright-for-esr')).firefox.launch(FIREFOX) : chromium.launch(CHROMIUM);
}

/** Has a server listen until the test ends. */
export async function originOf(server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Runs `epochfs ui` on a free port, until the sandbox's jobs are killed. */
export async function serve(box: Sandbox, ...flags: string[]) {
  const job = box.spawn(['epochfs', 'ui', '-w', box.dir, '--port=0', '--no-open', '--json', ...flags]);
  await job.printed('}\n');
  const address: { url: string; origin: string; token: string } = JSON.parse(job.stdout);
  const headers = { Authorization: `Bearer ${address.token}` };
  const send = (route: string, init: RequestInit = {}) =>
    fetch(`${address.origin}/api/${route}`, { headers, ...init });
  const answer = async (response: Response) => ({ status: response.status, ...(await response.json()) });
  return {
    ...address,
    job,
    send,
    get: (route: string, query = {}) => send(`${route}?${new URLSearchParams(query)}`).then(answer),
    post: (route: string, body = {}) =>
      send(route, { method: 'POST', body: JSON.stringify(body) }).then(answer),
  };
}

/** The review page, in the words of someone who uses it. */
export class Review {
  readonly rail: Locator;
  readonly files: Locator;
  readonly dialog: Locator;

  constructor(readonly page: Page) {
    this.rail = page.getByRole('grid', { name: 'Checkpoints' });
    this.files = page.getByRole('grid', { name: 'Files' });
    this.dialog = page.getByRole('dialog');
  }

  row = (text: string) => this.rail.getByRole('row').filter({ hasText: text });
  file = (text: string) => this.files.getByRole('row').filter({ hasText: text });
  select = (text: string) => this.row(text).locator('.graph').click();
  button = (name: string, within: Page | Locator = this.page) =>
    within.getByRole('button', { name, exact: true });
  press = (name: string) => this.button(name, this.page.getByRole('main')).click();
  sees = (text: string, within: Page | Locator = this.page) => within.getByText(text).first().waitFor();

  /** Presses a dialog's button, and waits for the dialog to go. */
  answer = async (name: string) => {
    await this.button(name, this.dialog).click();
    await this.dialog.waitFor({ state: 'detached' });
  };

  /** For assertions on the text of each match, which are tried until they hold. */
  texts = (what: string | Locator) =>
    expect.poll(
      async () => {
        const texts = await (typeof what === 'string' ? this.page.locator(what) : what).allInnerTexts();
        return texts.map((text) => text.replace(/\s+/g, ' ').trim());
      },
      { timeout: PATIENCE_MS },
    );

  /** The lines of one of a dialog's lists. */
  listed = (name: string) => this.texts(this.dialog.getByRole('region', { name }).getByRole('listitem'));

  paths = () => expect.poll(() => this.files.locator('.path').allTextContents(), { timeout: PATIENCE_MS });
}

/** One browser for the file. A test fails if its page throws, opens an alert or breaks the content security policy. */
export function sharedBrowser() {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchBrowser()));
  afterAll(() => browser.close());
  return async (url: string, options: BrowserContextOptions = {}) => {
    const page = await browser.newPage({
      viewport: { width: 1400, height: 1000 },
      locale: 'en-US',
      ...options,
    });
    const problems: string[] = [];
    page.setDefaultTimeout(PATIENCE_MS);
    // Firefox counts a stream of events that fails or is cut off among the page's errors.
    page.on(
      'pageerror',
      (error) => /connection to .*api\/events/.test(String(error)) || problems.push(String(error)),
    );
    page.on('dialog', (dialog) => (problems.push(`alert: ${dialog.message()}`), dialog.dismiss()));
    page.on(
      'console',
      (message) => /Content.Security.Policy/.test(message.text()) && problems.push(message.text()),
    );
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await page.goto(url);
    return new Review(page);
  };
}

export async function prompt(fixture, session: string, message: string, script: string) {
  await fixture.ws.beginTurn(session, { message });
  await fixture.as(session, script);
  return fixture.ws.endTurn(session, { message });
}
