import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed, test } from 'vitest';
import { expectTwoTurns } from '../agents/native.js';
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

test('the gateway: two turns, attribution, /undo, /redo and the tools', async () => {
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
