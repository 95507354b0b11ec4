/** The orders of events here are those of the real harnesses, which `test/harnesses/edges.ts` runs. */
import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openWorkspace, scratch, sharedServer, until } from '../support/index.js';
import { edgesOf } from './native.js';
import { Replay } from './replay.js';

const server = sharedServer();

const NOTIFICATION = `<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>
<summary>Background command "serve" completed (exit code 0)</summary>\n</task-notification>`;
const running = (type: string) => ({ background_tasks: [{ id: 'b1', type, status: 'running' }] });

async function started(runtime: string, session: string) {
  const box = await server.mounted('echo one > a; echo precious > b');
  const [workspace, agent] = [await openWorkspace(box), new Replay(box, runtime, session)];
  return {
    ...{ box, workspace, agent },
    edges: () => edgesOf(workspace, session),
    log: (record: object) => appendFileSync(agent.transcript, `${JSON.stringify(record)}\n`),
    ended: () => until('the turn to end', async () => (await workspace.openTurns()).length === 0),
  };
}

test.each(['shell', 'monitor'])('claude-code: a %s that runs on does not stop an undo', async (type) => {
  const { box, agent, edges } = await started('claude-code', type);
  await agent.prompt('serve');
  await agent.run('rm b');
  await agent.stop(running(type));
  expect(await box.sh('epochfs undo >&2; cat b')).toBe('precious\n');

  const { hookSpecificOutput } = await agent.prompt(NOTIFICATION);
  expect(hookSpecificOutput.additionalContext).toContain('"b"');
  expect(await edges()).toEqual([
    'before-turn-1 serve',
    'after-turn-1 serve',
    'before-turn-2 Background command "serve" completed (exit code 0)',
  ]);
});

test('claude-code: what it does at a notification belongs to the turn before', async () => {
  const { box, workspace, agent, edges } = await started('claude-code', 'notified');
  await agent.prompt('build');
  await agent.stop(running('shell'));
  await agent.prompt(NOTIFICATION);
  expect(await workspace.openTurns()).toMatchObject([{ turn: 1 }]);
  await agent.run('rm b');
  await agent.stop();
  expect(await edges()).toEqual(['before-turn-1 build', 'after-turn-1 build', 'after-turn-1 build']);
  expect(await workspace.show('after-turn-1')).toMatchObject({
    metadata: { conversation: { prompt_id: 'turn-2' } },
    changes: { files: [{ path: 'b' }] },
  });
  expect(await box.sh('epochfs undo >&2; cat b')).toBe('precious\n');
});

test.each(['subagent', 'workflow'])('claude-code: a turn waits for a %s', async (type) => {
  const { box, agent, edges } = await started('claude-code', type);
  await agent.prompt('lead');
  await agent.run('echo early > a');
  await agent.stop(running(type));
  await agent.run('rm b');
  expect((await box.tryJson('undo')).error.code).toBe('TURN_OPEN');
  expect((await agent.prompt('/undo-files')).reason).toContain('a subagent is still at work');
  await agent.turn(NOTIFICATION, 'echo two > a');
  expect(await edges()).toEqual(['before-turn-1 lead', 'during-turn-1 lead', 'after-turn-1 lead']);
  await agent.prompt('/undo-files');
  expect(await box.sh('cat a b')).toBe('one\nprecious\n');
});

test('claude-code: a turn that waits ends at the next prompt, at /clear, and at a forced undo', async () => {
  const { box, workspace, agent, edges } = await started('claude-code', 'impatient');
  const waiting = async (prompt: string) => {
    await agent.prompt(prompt);
    await agent.stop(running('subagent'));
  };
  await waiting('one');
  await waiting('two');
  await agent.send('SessionEnd', { reason: 'clear' });
  await waiting('three');
  await agent.run('rm b');
  await agent.prompt('/undo-files --force');
  expect(await box.sh('cat b')).toBe('precious\n');
  expect((await edges()).filter((edge) => edge.startsWith('after'))).toEqual([
    'after-turn-1 one',
    'after-turn-2-cut-short two',
    'after-turn-3-cut-short three',
  ]);
  expect((await workspace.show('after-turn-1')).metadata).toMatchObject({
    success: true,
    conversation: { prompt_id: 'turn-1' },
  });
});

test.each(['claude-code', 'codex'])('%s: steering and a refused stop stay in the turn', async (runtime) => {
  const { workspace, agent, edges } = await started(runtime, `steered-${runtime}`);
  await agent.prompt('work');
  await agent.send('UserPromptSubmit', { prompt: 'the other way' });
  await agent.stop();
  if (runtime === 'codex') {
    await agent.send('PreToolUse', {}, '--bind-only');
    expect(await workspace.openTurns()).toMatchObject([{ turn: 1 }]);
  }
  await agent.run('rm b');
  await agent.stop({ stop_hook_active: true });
  await agent.send('SessionEnd');
  await agent.prompt('more');
  await agent.stop({ hook_event_name: 'Interrupt' });
  expect(await edges()).toEqual([
    'before-turn-1 work',
    'after-turn-1 work',
    'after-turn-1 work',
    'before-turn-2 more',
    'after-turn-2-cut-short more',
  ]);
});

test('codex: a subagent that outlasts the turn gives it a later end, at the same place in the conversation', async () => {
  const { workspace, agent, edges } = await started('codex', 'outlasted');
  const subagent = { agent_id: 's1', turn_id: 'its-own' };
  await agent.prompt('lead');
  await agent.stop({ ...subagent, hook_event_name: 'SubagentStop' });
  expect(await edges()).toEqual(['before-turn-1 lead']);
  await agent.stop();
  await agent.send('PreToolUse', subagent, '--bind-only');
  expect(await workspace.openTurns()).toEqual([]);
  await agent.run('rm b');
  await agent.stop({ ...subagent, hook_event_name: 'SubagentStop' });
  expect(await workspace.show('after-turn-1')).toMatchObject({
    message: 'lead',
    metadata: { conversation: { turn_id: 'turn-1' } },
    changes: { files: [{ path: 'b' }] },
  });
});

test('codex: a turn that fails has no hook, and ends by its own record in the transcript', async () => {
  const { box, workspace, agent, edges, log, ended } = await started('codex', 'failed');
  const complete = (turn_id: string) => ({ type: 'event_msg', payload: { type: 'task_complete', turn_id } });
  const other = new Replay(box, 'codex', 'unharmed');
  await other.prompt('go on');
  await agent.prompt('work');
  for (const record of [complete('turn-0'), { text: JSON.stringify(complete('turn-1')) }])
    appendFileSync(other.transcript, `${JSON.stringify(record)}\n`);
  await agent.run('rm b');
  log(complete('turn-1'));
  await until('the end', async () => (await edges()).length === 2);
  expect(await edges()).toEqual(['before-turn-1 work', 'after-turn-1-cut-short work']);
  expect(await workspace.openTurns()).toMatchObject([{ session: 'unharmed' }]);
  await other.stop();
  await ended();
  expect((await box.tryJson('rewind', 'after-turn-1', '--session', 'failed')).error.message).toContain(
    'did not report that end',
  );
});

test('gemini: an interrupted turn has no hook, and ends by its record in the transcript', async () => {
  const { box, agent, edges, log, ended } = await started('gemini', 'cancelled');
  await agent.prompt('work');
  await agent.run('rm b');
  log({ id: '1', type: 'info', content: 'Request cancelled.' });
  await ended();
  expect(await edges()).toEqual(['before-turn-1 work', 'after-turn-1-cut-short work']);
  expect(await box.sh('epochfs undo >&2; cat b')).toBe('precious\n');
});

test("gemini: another hook's retry and a late hint stay in the turn", async () => {
  const { agent, edges, log } = await started('gemini', 'retried');
  await agent.turn('work', 'rm b');
  log({ type: 'gemini', content: 'Done.' });
  log({ type: 'warning', content: 'Agent execution blocked: run the "tests"' });
  await agent.turn('run the "tests"', 'true');
  log({ type: 'gemini', content: 'Done.' });
  await agent.turn('User steering update:\n<user_input>\nfaster\n</user_input>', 'true');
  await agent.prompt('run the "tests"');
  expect(await edges()).toEqual([
    'before-turn-1 work',
    ...Array(3).fill('after-turn-1 work'),
    'before-turn-2 run the "tests"',
  ]);
});

test('qwen: the prompts that it sends itself, for tools, steering and a refusal, stay in the turn', async () => {
  const { agent, edges } = await started('qwen', 'mid-turn');
  await agent.prompt('work');
  await agent.run('rm b');
  await agent.send('mid-turn UserPromptSubmit');
  await agent.send('mid-turn UserPromptSubmit', { prompt: 'steer left' });
  await agent.stop();
  await agent.send('mid-turn UserPromptSubmit', { prompt: 'wash the walls' });
  await agent.run('rm a');
  await agent.stop();
  await agent.send('Notification');
  // A prompt from its history is not marked as the user's either.
  await agent.send('mid-turn UserPromptSubmit', { prompt: 'again', prompt_id: 'next' });
  expect(await edges()).toEqual([
    'before-turn-1 work',
    ...Array(2).fill('after-turn-1 work'),
    'before-turn-2 again',
  ]);
});

test('qwen: waiting for input cuts a turn short, unless a subagent works on or the next has begun', async () => {
  const { workspace, agent, edges } = await started('qwen', 'idle');
  await agent.prompt('lead');
  await agent.send('waiting Stop');
  await agent.send('Notification');
  expect(await workspace.openTurns()).toMatchObject([{ turn: 1 }]);
  await agent.stop({ prompt_id: 'woken' });
  await agent.send('PreToolUse', { prompt_id: 'woken again' }, '--bind-only');
  expect(await workspace.openTurns()).toMatchObject([{ turn: 1 }]);
  await agent.stop({ prompt_id: 'woken again' });

  await agent.prompt('wait');
  await agent.send('Notification', { prompt_id: 'turn-1' });
  expect(await workspace.openTurns()).toMatchObject([{ turn: 2 }]);
  await agent.send('Notification');
  expect((await edges()).at(-1)).toBe('after-turn-2-cut-short wait');
});

test('qwen: a directory that is not protected is named once, where the user sees it', async () => {
  const agent = new Replay(scratch(), 'qwen');
  expect((await agent.stop({ prompt_id: 'chat########0' })).systemMessage).toContain('epochfs run -- qwen');
  expect(await agent.stop({ prompt_id: 'chat########10' })).toEqual({});
});

test('copilot: a subagent joins the turn, and commands and notes have its own form', async () => {
  const { box, workspace, agent, edges } = await started('copilot', 'lead');
  const sub = { session_id: 'sub', agent_id: 'sub', parent_agent_id: 'lead' };
  await agent.prompt('lead');
  await agent.send('subagent UserPromptSubmit', sub);
  await agent.stop();
  await agent.send('subagent PreToolUse', sub, '--bind-only');
  await agent.run('rm b');
  await agent.send('subagent Stop', sub);
  expect(await edges()).toEqual(['before-turn-1 lead', ...Array(2).fill('after-turn-1 lead')]);
  expect(await workspace.list({ session: 'lead' })).toHaveLength(3);

  expect(await agent.prompt('epochfs undo --markers')).toEqual({
    handled: true,
    responseContent: expect.stringContaining('back: "b"'),
  });
  expect(await box.sh('cat b')).toBe('precious\n');
  expect(await agent.prompt('go on')).toEqual({ additionalContext: expect.stringContaining('back: "b"') });
  expect(await new Replay(scratch(), 'copilot').send('SessionStart')).toEqual({
    type: 'progress',
    message: expect.stringContaining('epochfs run -- copilot'),
  });
});

test.each(['abort', 'session.error'])('copilot: %s in its log ends the turn', async (type) => {
  const { agent, edges, log, ended } = await started('copilot', type);
  await agent.prompt('work');
  log({ type, data: {} });
  await ended();
  expect(await edges()).toEqual(['before-turn-1 work', 'after-turn-1-cut-short work']);
});

test("copilot: another hook's refusal goes on with the turn, and the same words from the user do not", async () => {
  const { agent, edges, log } = await started('copilot', 'refused');
  const again = () => agent.send('UserPromptSubmit', { prompt: 'wash "it"' });
  await agent.turn('sweep', 'rm b');
  log({
    type: 'hook.end',
    data: { hookType: 'agentStop', output: { decision: 'block', reason: 'wash "it"' } },
  });
  await again();
  log({ type: 'user.message', data: {} });
  await again();
  expect((await edges()).filter((edge) => edge.startsWith('before'))).toEqual([
    'before-turn-1 sweep',
    'before-turn-2 wash "it"',
  ]);
});
