import { expect, test } from 'vitest';
import { mounted, openWorkspace, type Sandbox, scratch, sharedServer } from '../support/index.js';
import { Replay } from './replay.js';

const server = sharedServer();

const PROJECT = 'echo one > a; echo precious > b';

/** The workspace through the SDK, with short ways to say what it holds. */
async function view(box: Sandbox) {
  const workspace = await openWorkspace(box);
  return {
    workspace,
    turns: async (session: string) =>
      (await workspace.list({ session })).map(({ turn, edge, message }) => [turn, edge, message]),
    paths: async (session: string) =>
      (await workspace.diff(undefined, 'live', { session })).map(({ path }) => path),
  };
}

test.each([
  ['claude-code', '/undo-files', '/redo-files', 'UserPromptSubmit'],
  ['codex', 'epochfs undo', 'epochfs redo', 'UserPromptSubmit'],
  ['qwen', 'epochfs:undo ', 'epochfs:redo ', 'UserPromptSubmit'],
  ['gemini', 'epochfs:undo ', 'epochfs:redo ', 'BeforeAgent'],
])('%s: turns, attribution, undo, redo and the note to the model', async (runtime, undo, redo, event) => {
  const box = await server.mounted(PROJECT);
  const { workspace, turns, paths } = await view(box);
  const agent = new Replay(box, runtime, runtime);
  expect(await agent.send('SessionStart')).toEqual({});
  await agent.turn(`  tidy\nup ${'é'.repeat(300)}`, 'echo two > a; rm b');
  const start = `tidy up ${'é'.repeat(192)}`;
  expect(await turns(runtime)).toEqual([
    [null, null, 'Session start'],
    [1, 'start', start],
    [1, 'end', start],
  ]);
  expect((await workspace.show('after-turn-1')).metadata).toMatchObject({ runtime, success: true });
  await box.sh('echo mine > c');
  expect(await paths(runtime)).toEqual(['a', 'b']);

  expect(await agent.prompt(undo)).toEqual({
    decision: 'block',
    reason: expect.stringContaining('back: "b"'),
  });
  expect((await agent.prompt(redo)).reason).toContain('gone: "b"');
  expect((await agent.prompt(`${undo} 5`)).reason).toContain('only 1 step');
  await agent.prompt(undo);
  if (runtime === 'gemini') await agent.stop({ prompt: undo });
  expect(await box.sh('cat a b c')).toBe('one\nprecious\nmine\n');
  expect((await agent.prompt('go on')).hookSpecificOutput).toEqual({
    hookEventName: event,
    additionalContext: expect.stringContaining('- changed: "a"\n- back: "b"'),
  });
  await agent.stop();
  expect(await agent.prompt('and on')).toEqual({});
});

test('the model hears of a rollback, and of an undo that redo has forgotten', async () => {
  const box = await server.mounted(PROJECT);
  const agent = new Replay(box, 'claude-code', 'told');
  for (const script of ['epochfs rollback before-turn-1', 'epochfs undo; echo mine > c; ck']) {
    await agent.turn('work', 'rm b');
    await box.sh(script);
    expect((await agent.prompt('go on')).hookSpecificOutput.additionalContext).toContain('back: "b"');
  }
});

test("a session's changes begin at its start, and not at the checkpoint before", async () => {
  const box = await server.mounted(PROJECT);
  await box.sh('echo mine > a; echo new > c');
  const agent = new Replay(box, 'claude-code', 'late');
  await agent.send('SessionStart');
  await agent.turn('work', 'echo two > a; rm c');
  expect(await (await view(box)).paths('late')).toEqual(['a', 'c']);
  expect(await box.sh('epochfs diff --session late --patch')).toContain('-mine\n+two');
});

test('subagents, nested harnesses and compaction stay within the turn; tools mark it after a change', async () => {
  const box = await mounted(PROJECT);
  const { workspace, turns, paths } = await view(box);
  const agent = new Replay(box, 'claude-code');
  await agent.prompt('work');
  await agent.send('PreToolUse');
  await agent.send('SessionStart', { source: 'compact' });
  await agent.send('Stop', { agent_id: 'a1' });
  const nested = `python3 -c 'import os; os.system("epochfs hook claude-code; rm b")'`;
  await agent.run(nested, agent.event('UserPromptSubmit', { session_id: 'inner', prompt_id: 'other' }));
  await agent.send('subagent PreToolUse');
  expect(await turns('chat')).toEqual([
    [1, 'start', 'work'],
    [1, null, 'work'],
  ]);
  expect(await workspace.sessions()).toMatchObject([{ id: 'chat', turnOpen: true }]);
  expect(await paths('chat')).toEqual(['b']);
});

test('a command is refused during its turn, and ends a turn that was interrupted', async () => {
  const box = await server.mounted(PROJECT);
  const agent = new Replay(box, 'codex', 'interrupted');
  await agent.prompt('work');
  await agent.run('rm b');
  expect((await agent.send('UserPromptSubmit', { prompt: 'epochfs undo' })).reason).toContain('at work');
  expect((await agent.prompt('epochfs undo')).reason).toContain('back: "b"');
  expect(await agent.prompt('epochfs undo fails, why?')).not.toHaveProperty('decision');
});

test('conversations in one app server each keep their own commands', async () => {
  const box = await server.mounted(PROJECT);
  const { paths, turns } = await view(box);
  const app = new Replay(box, 'codex', 'first', { args: ['app-server'] });
  await app.prompt('work');
  await app.run('(until [ -e theirs ]; do sleep 0.02; done; touch early) >/dev/null 2>&1 &');
  await app.send('UserPromptSubmit', { session_id: 'second' });
  await app.run('touch theirs; until [ -e early ]; do sleep 0.02; done');
  await app.send('PreToolUse', {}, '--bind-only');
  await app.run('touch late');
  expect([await paths('first'), await paths('second')]).toEqual([['early', 'late'], ['theirs']]);
  expect(await turns('first')).toHaveLength(1);
});

test.each([
  [[], 'own', 'own'],
  [['--session', 'fix'], 'overruled', 'fix'],
])('under `epochfs run` %j, undo works between turns, in the session %s', async (flags, chat, session) => {
  const box = await server.mounted(PROJECT);
  const agent = new Replay(box, 'claude-code', chat, { launcher: ['epochfs', 'run', ...flags, '--'] });
  await agent.send('SessionStart');
  await agent.turn('work', 'rm b');
  expect(await (await view(box)).paths(session)).toEqual(['b']);
  expect((await (await view(box)).workspace.show('before-turn-1')).message).toBe('work');
  expect(await box.sh('epochfs undo >/dev/null; cat b')).toBe('precious\n');
  expect(await agent.job.result()).toMatchObject({ code: 0, stderr: '' });
});

test.each([[[]], [['--session', 'prepared']]])(
  'what `run` %j did before the agent started is no turn, and can be undone',
  async (flags) => {
    const box = await mounted(PROJECT);
    const script = 'echo two > a; touch secret 2>/dev/null; "$@"';
    const launcher = ['epochfs', 'run', ...flags, '--protect', 'secret', '--', 'sh', '-c', script, 'sh'];
    const agent = new Replay(box, 'claude-code', 'chat', { launcher });
    await agent.send('SessionStart');
    await box.sh('echo mine > c');
    await agent.turn('work', 'rm b');
    expect((await agent.job.result()).stderr).toContain('secret');
    const edges = (await (await openWorkspace(box)).list()).filter(({ turn }) => turn);
    expect(edges.map(({ turn, edge, message }) => [turn, edge, message])).toEqual([
      [1, 'start', 'work'],
      [1, 'end', 'work'],
    ]);
    expect(await box.sh('epochfs undo --turn 1 >&2; cat a b c')).toBe('two\nprecious\nmine\n');
    expect(await box.sh('epochfs undo >&2; cat a b c')).toBe('one\nprecious\nmine\n');
  },
);

test('`run --rollback-on-failure` takes back all the turns of an agent with hooks', async () => {
  const box = await server.mounted(PROJECT);
  const launcher = ['epochfs', 'run', '--rollback-on-failure', '--', 'sh', '-c', '"$@"; exit 3', 'sh'];
  const agent = new Replay(box, 'gemini', 'failing', { launcher });
  await agent.turn('work', 'rm b');
  await agent.turn('more', 'echo two > a');
  expect((await agent.job.result()).code).toBe(3);
  expect(await box.sh('cat a b')).toBe('one\nprecious\n');
});

test('where nothing is protected, the user is told, and nothing is mounted or blocked', async () => {
  const box = scratch();
  const agent = new Replay(box, 'claude-code');
  expect(await agent.send('SessionStart')).toEqual({
    systemMessage: expect.stringMatching(/is not protected.*`epochfs run -- claude`/),
  });
  expect(await agent.prompt('work')).toEqual({});
  expect((await agent.prompt('/undo-files')).reason).toContain('is not protected');

  await box.mount('--force');
  expect((await agent.prompt('work')).systemMessage).toContain('started before the mount');
  await box.unmount('--force');
  expect(await agent.prompt('work')).toEqual({ systemMessage: expect.stringContaining('is not mounted') });
  expect(await agent.stop()).toEqual({});
  expect((await box.status()).mounted).toBe(false);
});

test('an event that is typed at a terminal binds that shell, and not the terminal', async () => {
  const box = await server.mounted(PROJECT);
  box.env.EVENT = JSON.stringify({ type: 'turn-start', session: 'typed', directory: box.dir });
  const typed = 'echo "$EVENT" | epochfs hook mine; echo "shell $$ done"; read line';
  const terminal = box.spawn(['script', '-qec', typed, '/dev/null']);
  await terminal.printed(' done');
  const [turn] = await (await openWorkspace(box)).openTurns();
  expect(terminal.stdout).toContain(`shell ${turn.pid} done`);
});

test('a bad event or bad usage never gives exit code 2, and an unknown event is passed over', async () => {
  const agent = new Replay(scratch(), 'gemini');
  for (const [args, input, cause] of [
    ['gemini', '{"hook', 'is not JSON'],
    ['gemini', '{}', 'has no hook_event_name'],
    ['gemini', agent.event('BeforeAgent', { session_id: 7 }), 'needs its session'],
    ['mine', '{"type":"lunch"}', 'needs a type'],
    ['gemini --new-flag', '{}', 'unknown option'],
  ]) {
    const result = await agent.run(`epochfs hook ${args}`, input);
    expect(result).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(cause) });
  }
  const unknown = `\ufeff${agent.event('BeforeAgent', { hook_event_name: 'constructor' })}\r\n`;
  expect(await agent.run('epochfs hook gemini', unknown)).toMatchObject({ code: 0, stdout: '{}\n' });
});
