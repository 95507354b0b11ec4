import { expect, test } from 'vitest';
import { runtimeMeant } from '../../src/agents/runtimes/index.js';
import { mounted, type Sandbox, scratch } from '../support/index.js';
import { Replay } from './replay.js';

/** Whatever harnesses this machine has are left off the PATH. */
async function withOnly(box: Sandbox, ...programs: string[]): Promise<string> {
  await box.sh(
    `mkdir $T/bin; cd $T/bin; ln -s $(which epochfs node timeout stat git) .; touch . ${programs.join(' ')}`,
  );
  return `PATH=${box.tmp}/bin epochfs`;
}

test.each([
  ['claude-code', ['claude', 'Claude Code', 'claude_code', 'ClaudeCode', ' claude-cli ']],
  ['gemini', ['Gemini', 'gemini-cli', 'Gemini CLI']],
  ['copilot', ['github-copilot', 'GitHub Copilot CLI', 'copilot-cli']],
  ['opencode', ['OpenCode', 'open-code', 'opencode-ai']],
  ['qwen', ['qwen-code', 'Qwen Code']],
  ['pi', ['Pi', 'pi-coding-agent']],
  ['hermes', ['hermes-agent']],
  [undefined, ['', 'cli', 'code', 'constructor', 'open']],
])('%s is what people mean by %j', (name, spellings) => {
  expect(spellings.map(runtimeMeant)).toEqual(spellings.map(() => name));
});

test('without a runtime, the harnesses that are here are found and offered', async () => {
  const box = scratch();
  const epochfs = await withOnly(box);
  expect(await box.trySh(`${epochfs} plugin install`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no agent was found'),
  });

  await box.sh('touch $T/bin/claude; mkdir ~/.qwen');
  expect(await box.trySh(`${epochfs} plugin install`)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/found claude-code, qwen;.*--yes/),
  });
  const terminal = box.spawn(['script', '-qec', `${epochfs} plugin install`, '/dev/null']);
  await terminal.printed('for claude-code?');
  terminal.send('n');
  await terminal.printed('for qwen?');
  terminal.send('y');
  await terminal.output();
  expect(JSON.parse(await box.sh(`${epochfs} plugin status --json`))).toMatchObject([
    { runtime: 'claude-code', state: 'absent' },
    { runtime: 'qwen', state: 'installed' },
  ]);
  expect(await box.sh(`${epochfs} plugin uninstall --yes`)).not.toContain('claude');

  await box.sh('echo "{" > ~/.claude.json');
  expect(await box.trySh(`${epochfs} plugin install --yes`)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Installed the plugin for qwen'),
    stderr: expect.stringContaining('.claude.json'),
  });
  expect(await box.sh(`${epochfs} doctor`)).toMatch(
    /! claude-code: .*\.claude\.json[^]*✓ qwen: has the plugin/,
  );
});

test('status and doctor say when a hook last fired, and why it may not', async () => {
  const box = await mounted('mkdir sub');
  const epochfs = await withOnly(box, 'codex');
  const status = async (flags = '') =>
    JSON.parse(await box.sh(`epochfs plugin status -r gemini-cli --json ${flags}`));
  const trust = (rules: object) => box.sh(`echo '${JSON.stringify(rules)}' > ~/.gemini/trustedFolders.json`);
  const untrusted = [expect.stringContaining(`Gemini CLI does not trust ${box.dir}.`)];

  expect(await box.sh('epochfs plugin install -r gemini')).toContain('does not trust');
  expect(await status()).toMatchObject({ workspace: box.dir, last_hook: null, notes: untrusted });
  const said = await box.sh(`${epochfs} doctor`);
  expect(said).toMatch(/! codex: has no plugin.*\n +fix: run `epochfs plugin install --runtime codex`/);
  expect(said).toContain(`gemini in ${box.dir}: its hook has not fired yet`);
  expect(said).toMatch(/! gemini in .*does not trust/);

  await trust({ [box.root]: 'TRUST_FOLDER', [box.dir]: 'DO_NOT_TRUST' });
  expect((await status()).notes).toEqual(untrusted);
  await trust({ [box.tmp]: 'TRUST_PARENT' });
  const before = Date.now();
  const agent = new Replay(box, 'gemini', 'chat', { cwd: box.tmp });
  await agent.send('SessionStart');
  const { last_hook, notes } = await status();
  expect([last_hook.failure, Date.parse(last_hook.time) >= before, notes]).toEqual([null, true, []]);
  expect(await box.sh(`cd /; ${epochfs} doctor`)).toContain(
    `✓ gemini in ${box.dir}: its hook last fired at 20`,
  );
  expect(await box.sh('cd /; epochfs plugin status -r gemini')).toContain('is in no workspace');

  await box.sh(`mkdir .gemini; echo '{"hooksConfig": {"disabled": ["epochfs"]}}' > .gemini/settings.json`);
  expect((await status()).notes).toEqual([expect.stringContaining('hooksConfig.disabled names epochfs')]);
  await box.unmount();
  await agent.prompt('work');
  expect(await status(`-w ${box.dir}`)).toMatchObject({
    last_hook: { failure: expect.stringContaining('is not mounted') },
    notes: [expect.stringContaining('is not mounted')],
  });
});

test('codex: hooks that the user has not trusted are pointed out', async () => {
  const box = await mounted();
  expect(await box.sh('epochfs plugin install -r codex')).toContain('untrusted or disabled');
  await box.sh(
    `printf '[hooks.state."%s:user_prompt_submit:0:0"]\\ntrusted_hash = "x"\\n' ~/.codex/hooks.json >> ~/.codex/config.toml`,
  );
  expect(await box.sh('epochfs plugin status -r codex')).not.toContain('Warning');
});
