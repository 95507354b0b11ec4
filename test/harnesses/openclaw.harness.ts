import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed, test } from 'vitest';
import { edgesOf, expectTwoTurns } from '../agents/native.js';
import { openWorkspace } from '../support/index.js';
import { waitFor } from './edges.js';
import { FAILURE } from './model.js';
import { harnessDirectory, setUp } from './set-up.js';

const PATIENT = { timeout: 30_000, interval: 500 };

/** OpenClaw with the plugin. Its tool profile hides the tools of plugins, unless the installer lets ours in. */
async function openClaw() {
  const { box, model } = await setUp('openclaw', 'echo one > a.txt; echo kept > b.txt');
  const config = {
    gateway: { mode: 'local', bind: 'loopback', auth: { mode: 'token', token: 'scripted' } },
    models: {
      providers: {
        scripted: {
          baseUrl: `${model.url}/v1`,
          apiKey: 'none',
          api: 'openai-completions',
          models: [{ id: 'model', name: 'model', contextWindow: 200_000 }],
        },
      },
    },
    agents: { defaults: { workspace: box.dir, model: 'scripted/model', skipBootstrap: true } },
    logging: { file: join(box.tmp, 'openclaw.log') },
    tools: { profile: 'coding' },
  };
  mkdirSync(join(box.env.HOME!, '.openclaw'));
  writeFileSync(
    join(box.env.HOME!, '.openclaw/openclaw.json'),
    `// Mine.\n${JSON.stringify(config, null, 2)}\n`,
  );
  await box.sh('epochfs plugin install --runtime openclaw');
  box.env.PATH = `${join(harnessDirectory('node24'), 'bin')}:${box.env.PATH}`;
  box.env.TMPDIR = box.tmp;
  const openclaw = (...args: string[]) => box.spawn(['openclaw', ...args], { cwd: box.dir });
  return { box, model, openclaw };
}

async function withGateway() {
  const { box, model, openclaw } = await openClaw();
  const gateway = openclaw('gateway', 'run');
  onTestFailed(() => console.log(gateway.stdout, gateway.stderr));
  await gateway.printed('] ready', 300_000);
  const call = async (method: string, params: object) =>
    JSON.parse(
      await openclaw(
        'gateway',
        'call',
        method,
        '--json',
        '--timeout',
        '200000',
        '--params',
        JSON.stringify(params),
      ).output(240_000),
    );
  const sessionKey = 'agent:main:main';
  const say = async (message: string) => {
    const { runId } = await call('chat.send', { sessionKey, message, idempotencyKey: message });
    await call('agent.wait', { runId, timeoutMs: 180_000 });
  };
  return { box, model, gateway, say };
}

test('the gateway: a subagent and a server in the background, and a failure', async () => {
  const { box, model, say } = await withGateway();
  const workspace = await openWorkspace(box);
  const isIdle = async () => (await workspace.openTurns()).length === 0;
  const spawn = { id: 'sessions_spawn', args: { task: 'Feed the stoats', label: 'Lead the otters' } };
  model.on('Lead the otters', { name: 'tool_call', input: spawn });
  model.on('Feed the stoats', {
    name: 'exec',
    input: { command: `${waitFor(`${box.tmp}/go`)}; rm b.txt`, yieldMs: 120_000 },
  });
  model.on('Start the kettle', {
    name: 'exec',
    input: { command: `rm a.txt; ${waitFor(`${box.tmp}/never`)}`, background: true },
  });
  model.on('Break the spell', FAILURE);

  await say('Start the kettle');
  await expect.poll(isIdle, PATIENT).toBe(true);
  expect(await box.sh('ls; epochfs undo >&2; ls')).toBe('b.txt\na.txt\nb.txt\n');

  await say('Break the spell');
  await expect.poll(isIdle, PATIENT).toBe(true);

  // It comes last, since OpenClaw names recent subagents after each later prompt.
  await say('Lead the otters');
  expect((await box.tryJson('undo')).error.code).toBe('TURN_OPEN');
  await box.sh('touch $T/go');
  const ends = async () => (await edgesOf(workspace)).filter((edge) => edge.startsWith('after-turn-3'));
  await expect
    .poll(ends, { ...PATIENT, timeout: 120_000 })
    .toEqual(Array(2).fill('after-turn-3 Lead the otters'));
  expect(await workspace.sessions()).toMatchObject([{ turns: 3, turnOpen: false }]);
  expect(await box.sh('ls; epochfs undo >&2; cat b.txt')).toBe('a.txt\nkept\n');
});

test('the gateway: two turns, attribution, /undo, /redo and the tools', async () => {
  const { box, model, gateway, say } = await withGateway();
  const files = () => box.sh('cat *.txt');

  model.on('Change the first file', { name: 'write', input: { path: 'a.txt', content: 'two\n' } });
  model.on('Remove the second file', { name: 'exec', input: { command: 'rm b.txt' } });
  await say('Change the first file');
  await say('Remove the second file');
  await box.sh('echo mine > c.txt');
  await expectTwoTurns(box, 'Change the first file', 'Remove the second file');

  await say('/undo');
  await expect.poll(files, PATIENT).toBe('two\nkept\nmine\n');
  await say('/redo');
  await expect.poll(files, PATIENT).toBe('two\nmine\n');

  model.on('Take the removal back', { name: 'tool_call', input: { id: 'epochfs_undo', args: {} } });
  await say('Take the removal back');
  expect(await files()).toBe('two\nkept\nmine\n');

  await box.sh(`echo '{"autoCheckpoint": "perhaps"}' > ~/.openclaw/ws-ckpt.json`);
  model.on('Say something');
  await say('Say something');
  expect(gateway.stderr).toContain('autoCheckpoint cannot be');
  expect(model.requests.at(-1)).toContain('autoCheckpoint cannot be');
});

test('a local run, which exits with its turn, and a notice that reaches the user', async () => {
  const { box, model, openclaw } = await openClaw();
  const say = (message: string) =>
    openclaw('agent', '--local', '--agent', 'main', '-m', message).result(300_000);
  model.on('Remove the second file', { name: 'exec', input: { command: 'rm b.txt' } });
  expect((await say('Remove the second file')).stdout).toContain('Finished job 1.');
  expect((await box.json('list')).at(-1).meta).toMatchObject({
    edge: 'end',
    message: 'Remove the second file',
  });

  await box.unmount();
  const { code, stdout, stderr } = await say('Say something');
  expect(code).toBe(0);
  expect(stdout + stderr).toContain('is not mounted');
});
