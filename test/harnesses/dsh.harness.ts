import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { edgesOf, expectTwoTurns } from '../agents/native.js';
import { openWorkspace, type Sandbox } from '../support/index.js';
import { waitFor } from './edges.js';
import { FAILURE } from './model.js';
import { harnessDirectory, setUp } from './set-up.js';

const ORIGIN = 'http://127.0.0.1:3080';
const PATIENT = { timeout: 30_000, interval: 250 };
const [FIRST, SECOND] = ['Change the first file', 'Remove the second file'];

async function dsh() {
  const { box, model } = await setUp('dsh', 'echo one > a.txt; echo kept > b.txt');
  await box.sh('epochfs plugin install --runtime dsh');
  Object.assign(box.env, {
    PATH: `${join(harnessDirectory('node24'), 'bin')}:${box.env.PATH}`,
    DSH_PERMISSION_MODE: 'danger-full-access',
    DEEPSEEK_BASE_URL: model.url,
    DEEPSEEK_API_KEY: 'none',
  });
  model.on(FIRST, { name: 'bash', input: { command: 'echo two > a.txt', description: 'Edit' } });
  model.on(SECOND, { name: 'bash', input: { command: 'rm b.txt', description: 'Delete' } });
  return { box, model };
}

test("a headless job ends its turn, and a subagent's work is part of it", async () => {
  const { box, model } = await dsh();
  const input = { description: 'Delete', prompt: SECOND, run_in_background: false };
  model.on('Hand the work on', { name: 'subagent', input });
  await box.sh('dsh --profile headless "Hand the work on"');
  const [session, ...others] = await box.json('sessions');
  expect(others).toEqual([]);
  expect((await box.json('list')).map(({ meta }) => meta.edge)).toEqual([null, null, 'start', 'end']);
  await box.sh('epochfs undo --session ' + session.id);
  expect(await box.sh('cat b.txt')).toBe('kept\n');
});

test('under `epochfs run --session`, the job stays in that session', async () => {
  const { box } = await dsh();
  await box.sh(`epochfs run --session job -- dsh --profile headless "${SECOND}"`);
  expect(await box.json('sessions')).toMatchObject([{ id: 'job' }]);
  await box.sh('epochfs undo --session job');
  expect(await box.sh('cat b.txt')).toBe('kept\n');
});

async function inBrowser(box: Sandbox) {
  const server = box.start('exec epochfs run -- dsh web --no-open');
  await server.printed(ORIGIN);
  const request = {
    type: 'client-request',
    rpcId: '1',
    method: 'workspace.create',
    payload: { path: box.dir },
  };
  const headers = { 'content-type': 'application/json' };
  await fetch(`${ORIGIN}/api/${request.method}`, { method: 'POST', headers, body: JSON.stringify(request) });

  const executablePath = (await box.sh('command -v chromium')).trim();
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ locale: 'en-US' });
  onTestFinished(() => browser.close());
  onTestFailed(() => console.log(server.stdout, server.stderr));
  await page.goto(ORIGIN);
  await page.getByRole('button', { name: 'Continue' }).click();
  const say = async (text: string, answer?: string) => {
    await page.locator('textarea').fill(text);
    await page.keyboard.press('Enter');
    if (answer) await page.getByText(answer).first().waitFor();
  };
  return { page, say };
}

test('in the browser: a job and a subagent in the background, and a failure', async () => {
  const { box, model } = await dsh();
  const [workspace, { say }] = [await openWorkspace(box), await inBrowser(box)];
  const edges = () => expect.poll(() => edgesOf(workspace), PATIENT);
  const job = { command: waitFor(`${box.tmp}/job`), description: 'Wait', run_in_background: true };
  model.on('Start the kettle', { name: 'bash', input: job });
  model.on('Lead the otters', {
    name: 'subagent',
    input: { prompt: 'Feed the stoats', description: 'Lead the otters' },
  });
  model.on('Feed the stoats', {
    name: 'bash',
    input: { command: `${waitFor(`${box.tmp}/go`)}; rm b.txt`, description: 'Delete' },
  });
  model.on('Break the spell', FAILURE);

  await say('Start the kettle', 'Finished job 3.');
  await edges().toContain('after-turn-1 Start the kettle');
  await box.sh('touch $T/job');
  await edges().toEqual([
    'before-turn-1 Start the kettle',
    ...Array(2).fill('after-turn-1 Start the kettle'),
  ]);

  await say('Lead the otters', 'Finished job 4.');
  await say('/undo ', 'a subagent is still at work');
  await box.sh('touch $T/go');
  await expect
    .poll(async () => (await edgesOf(workspace)).slice(-2), PATIENT)
    .toEqual(Array(2).fill('after-turn-2 Lead the otters'));
  expect(await box.sh('ls; epochfs undo >&2; cat b.txt')).toBe('a.txt\nkept\n');

  await say('Break the spell');
  await edges().toContain('after-turn-3-cut-short Break the spell');
});

test('in the browser: two turns, /undo, /redo, /rewind and the tab', async () => {
  const { box, model } = await dsh();
  const { page, say } = await inBrowser(box);
  const files = () => box.sh('cat *.txt');

  // Before a conversation's first turn there is nothing to fork, so an empty one takes its place.
  await say(SECOND, 'Finished job 2.');
  await say('/rewind ');
  await expect.poll(() => page.getByText('Finished job 2.').count(), PATIENT).toBe(0);
  expect(await files()).toBe('one\nkept\n');

  await say(FIRST, 'Finished job 1.');
  await say(SECOND, 'Finished job 2.');
  await box.sh('echo mine > c.txt');
  await expectTwoTurns(box, FIRST, SECOND);
  await say('/undo ', 'went back');
  expect(await files()).toBe('two\nkept\nmine\n');
  await say('/redo ', 'went forward');
  expect(await files()).toBe('two\nmine\n');

  await say('/rewind ');
  await expect.poll(() => page.getByText('Finished job 2.').count(), PATIENT).toBe(0);
  expect(await files()).toBe('two\nkept\nmine\n');
  model.on('Go on from there', { name: 'write', input: { file_path: 'd.txt', content: 'new' } });
  await say('Go on from there', 'Finished job 3.');
  expect(model.requests.at(-1)).toContain(FIRST);
  expect(model.requests.at(-1)).not.toContain(SECOND);

  expect(await files()).toContain('new');
  const frame = page.frameLocator('iframe');
  const inTab = async (button: string, confirmation: string) => {
    await page.getByRole('tab', { name: 'Checkpoints' }).click();
    await frame.getByRole('button', { name: button }).first().click();
    await frame.getByRole('dialog').getByRole('button', { name: confirmation }).click();
  };
  const rewindInTab = async () => {
    await inTab('Rewind to before this turn', 'Rewind');
    await page.getByText('Finished job 1.').first().waitFor();
    expect(await files()).toBe('two\nkept\nmine\n');
  };
  await rewindInTab();
  await inTab('Redo', 'Redo');
  await frame.getByRole('grid', { name: 'Checkpoints' }).getByText('Go on from there').waitFor();
  expect(await files()).toContain('new');
  await rewindInTab();
  model.on('Try once more');
  await say('Try once more', 'Finished job 4.');
  expect(model.requests.at(-1)).toContain(FIRST);
  expect(model.requests.at(-1)).not.toContain('Go on from there');
});
