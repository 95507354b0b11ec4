import fs from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { PROTOCOL } from '../../src/api/wire.js';
import { mountsUnder, projectRoot, Sandbox } from '../support/index.js';

const ADDON = `native/prebuilt/linux-${process.arch}.node`;
const box = new Sandbox();
const installed = join(box.tmp, 'package');
let server: number;

beforeAll(async () => {
  await box.sh(`
    echo 1 >f; mkdir "$T/package" "$T/other"; cd "$T/package"
    cp -a '${projectRoot}'/{package.json,dist,native} .; ln -s '${projectRoot}/node_modules' .
    for program in epochfs ws-ckpt; do ln -sf "$PWD/dist/bin/$program.cjs" "$W/../bin/$program"; done
    epochfs mount "$W"; epochfs mount "$T/other"; epochfs unmount "$T/other"; ck -w "$W" first`);
  server = (await box.status()).server_pid;
});
afterAll(() => box.dispose());

/** The running server keeps the file that it has mapped. */
function installAddon(...lacking: string[]) {
  const whole = fs.readFileSync(join(projectRoot, ADDON), 'latin1');
  const text = lacking.reduce((text, name) => text.replace(`${name}\0`, `${name.toUpperCase()}\0`), whole);
  removeAddon();
  fs.writeFileSync(join(installed, ADDON), text, 'latin1');
}

const removeAddon = () => fs.rmSync(join(installed, ADDON), { force: true });

async function expectSameServer() {
  installAddon();
  expect(await box.status()).toMatchObject({ state: 'mounted', server_pid: server, problem: null });
}

/** Gives what the code returns, or the message that it fails with. */
async function withSdk(code: string, launcher = '') {
  const program = `
    import fs from 'node:fs';
    import { Workspace } from '${installed}/dist/index.js';
    import { handleEvent } from '${installed}/dist/agents/index.js';
    const workspace = await Workspace.open(process.env.W);
    console.log(JSON.stringify(await (async () => { ${code} })().catch((error) => error.message)));`;
  const script = `${launcher} node --input-type=module -e "$PROGRAM"`;
  return JSON.parse(await box.sh(script, { cwd: box.tmp, env: { PROGRAM: program } }));
}

async function failedChecks() {
  const { checks } = JSON.parse((await box.epochfs('doctor', '--json')).stdout);
  const failed = checks.filter(({ status }) => status === 'failed');
  for (const { fix } of failed) expect(fix).toContain('build.sh');
  return Object.fromEntries(failed.map(({ name, detail }) => [name, detail]));
}

describe.each([
  ['missing', removeAddon, 'cannot be loaded'],
  ['outdated', () => installAddon('checksum', 'openSocket'), 'is out of date'],
])('with an addon that is %s', (_, spoil, cause) => {
  test('every command names the cause, and leaves the server alone', async () => {
    spoil();
    const commands = [
      'epochfs status',
      'epochfs list',
      'epochfs delete first',
      'epochfs mount "$W"',
      'epochfs mount --all',
      'epochfs unmount "$W" --force --forget',
      'epochfs unmount --all --force',
      'epochfs restart -w "$W" --force',
      'epochfs fsck -w "$W" --repair',
      'epochfs gc --all',
      'epochfs run -w "$W" -- true',
      'epochfs ui -w "$W" --port 0 --no-open',
      'ws-ckpt status -w "$W"',
    ];
    for (const command of commands) {
      const { code, stdout, stderr } = await box.trySh(command, { cwd: box.tmp });
      expect({ command, code, stdout }).toEqual({ command, code: 1, stdout: '' });
      expect(stderr, command).toMatch(new RegExp(`the native addon ${cause}[^]*build\\.sh`));
    }
    const event = JSON.stringify({ type: 'turn-start', session: 's', directory: box.dir });
    expect(await box.sh(`epochfs hook mine <<<'${event}'`)).toContain(`the native addon ${cause}`);
    await expectSameServer();
  });

  test('doctor blames the addon, and not the mount', async () => {
    spoil();
    const unchecked = expect.stringMatching(`^cannot be checked: the native addon ${cause}`);
    expect(await failedChecks()).toEqual({
      'native addon': expect.stringMatching(`^${cause}`),
      [box.dir]: unchecked,
      [join(box.tmp, 'other')]: unchecked,
    });
  });

  test('the SDK works with the running server, and does not replace it', async () => {
    spoil();
    const seen = await withSdk(`
      fs.writeFileSync(workspace.path + '/f', 'wrecked');
      await workspace.rollback('first');
      const event = { runtime: 'mine', session: 's', directory: workspace.path };
      await handleEvent({ ...event, type: 'turn-start' });
      const { checkpoint } = await handleEvent({ ...event, type: 'turn-end' });
      return [(await workspace.status()).state, String(await workspace.readFile(checkpoint, 'f'))];`);
    expect(seen).toEqual(['mounted', '1\n']);
    expect(await withSdk('return workspace.restart({ force: true })')).toContain(`addon ${cause}`);
    await expectSameServer();
  });
});

test("the SDK's requests carry their session, without the addon too", async () => {
  removeAddon();
  const inSession = `'${projectRoot}/dist/bin/epochfs.cjs' run -w "$W" --session mine --`;
  expect(await withSdk('return (await workspace.checkpoint()).session', inSession)).toBe('mine');
});

test('doctor and restart notice a missing function that only a server calls', async () => {
  installAddon('writeEach');
  expect(await failedChecks()).toMatchObject({ 'native addon': 'is out of date: it lacks writeEach' });
  expect(await box.tryJson('restart')).toMatchObject({ code: 1, error: { code: 'MOUNT_FAILED' } });
  await expectSameServer();
});

test('after an upgrade that left no addon, the earlier server stays', async () => {
  const wire = join(installed, 'dist/api/wire.js');
  const current = fs.readFileSync(wire, 'utf8');
  fs.writeFileSync(wire, current.replace(`PROTOCOL = ${PROTOCOL}`, `PROTOCOL = ${PROTOCOL + 1}`));
  removeAddon();
  const seen = await withSdk('return workspace.status()').finally(() => fs.writeFileSync(wire, current));
  expect(seen).toMatch(/^the native addon cannot be loaded/);
  await expectSameServer();
});

test('a server whose store is gone is not ended until the originals can be put back', async () => {
  removeAddon();
  fs.rmSync(box.home, { recursive: true });
  const { stderr } = await box.epochfs('unmount', box.dir);
  expect(stderr).toContain('the native addon cannot be loaded');
  expect([mountsUnder(box.root), await box.sh('cat f')]).toEqual([[box.dir], '1\n']);
  installAddon();
  await box.unmount();
  expect([mountsUnder(box.root), await box.sh('cat f')]).toEqual([[], '1\n']);
});
