import { readdirSync, readlinkSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { tolerating } from '../../src/system/errors.js';
import { killIfAlive, type Sandbox } from '../support/index.js';
import { edgeScenarios } from './edges.js';
import { type Driver, installed, scenarios, writeAtHome } from './scenarios.js';
import { Terminal } from './terminal.js';

/** The terminal interface leaves a background server and an updater, both run from a copy in the sandbox's home. */
function killBackgroundServer(box: Sandbox): void {
  for (const pid of readdirSync('/proc').map(Number).filter(Number.isInteger)) {
    const program = tolerating(['ENOENT', 'ESRCH', 'EACCES'], () => readlinkSync(`/proc/${pid}/exe`));
    if (program?.startsWith(`${box.env.HOME}/.codex/`)) killIfAlive(pid);
  }
}

const codex: Driver = {
  runtime: 'codex',
  program: 'codex',
  hooks: '.codex/hooks.json',
  interactive: 'codex',
  staysInDirectory: true,
  configure(box, model) {
    writeAtHome(
      box,
      '.codex/config.toml',
      `model = "scripted"
model_provider = "scripted"
sandbox_mode = "workspace-write"
approval_policy = "never"
# It otherwise begins without an MCP server that a busy machine is slow to start.
mcp_optional_startup_grace_ms = 30000

[model_providers.scripted]
name = "scripted"
base_url = "${model.url}/v1"
wire_api = "responses"

[projects."${box.dir}"]
trust_level = "trusted"

[features]
plugins = false
`,
    );
    onTestFinished(() => killBackgroundServer(box));
  },
  // At a terminal, the tests trust the hooks as a user does.
  headless: (prompt, session) => [
    ...['codex', 'exec', '--dangerously-bypass-hook-trust'],
    ...(session ? ['resume', session] : []),
    prompt,
  ],
  shell: (cmd) => ({ name: 'exec_command', input: { cmd, yield_time_ms: 30_000 } }),
  background: (cmd) => ({ name: 'exec_command', input: { cmd, yield_time_ms: 300 } }),
  delegate: (message, own) => ({ namespace: 'multi_agent_v1', name: 'spawn_agent', input: { message, own } }),
  mcpCheckpoint: (name) => [{ namespace: 'mcp__epochfs', name: 'checkpoint', input: { name } }],
  undo: 'epochfs undo',
  redo: 'epochfs redo',
  async open(terminal) {
    await terminal.shows(/Hooks need review|scripted default/);
    await terminal.press('');
    if ((await terminal.screen()).includes('Hooks need review')) {
      await terminal.press('2');
      await terminal.press('Enter');
    }
    await terminal.shows('scripted default');
  },
};

scenarios(codex);
edgeScenarios(codex);

test("without the plugin, the skill's command names the sandbox that stops it", async () => {
  const { box, model, say } = await installed(codex);
  await box.sh('epochfs plugin uninstall --runtime codex');
  model.on('follow the recipe', codex.shell(`echo Edit | PATH=${box.env.PATH} epochfs hook skill > answer`));
  await say('follow the recipe');
  expect(await box.sh('cat answer')).toMatch(/"failure".*a sandbox keeps this command/);
});

test('two terminals that share the background server keep their changes apart', async () => {
  const { box, model } = await installed(codex);
  const wait = 'touch $T/waiting; until [ -e second ]; do sleep 0.1; done; echo a > early'.replace(
    '$T',
    box.tmp,
  );
  model.on('paint the fence', codex.shell(wait), codex.shell('echo a > late'));
  model.on('mow the lawn', codex.shell('echo b > second'));
  const first = await Terminal.start(box, 'codex');
  await codex.open(first);
  const second = await Terminal.start(box, 'codex');
  await codex.open(second);

  await first.enter('paint the fence');
  await box.sh('until [ -e $T/waiting ]; do sleep 0.1; done');
  await second.enter('mow the lawn');
  await first.shows('Finished job');
  await first.enter('epochfs undo');
  await first.shows('gone: "late"');
  expect(await box.sh('ls')).toBe('deleted\nedited\nsecond\nyours\n');
});
