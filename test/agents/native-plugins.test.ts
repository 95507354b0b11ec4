import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mounted, openWorkspace, projectRoot, type Sandbox, until } from '../support/index.js';
import { dialogue, edgesOf, expectTwoTurns } from './native.js';

const FILES = 'echo one > a.txt; echo kept > b.txt';

function replay(box: Sandbox, plugin: string) {
  return dialogue(box.spawn(['node', join(import.meta.dirname, 'replay.mjs'), plugin], { cwd: box.dir }));
}

const files = (box: Sandbox) => box.sh('cat *.txt');

test('Hermes: turns, a subagent, commands, tools and settings', async () => {
  const box = await mounted(FILES);
  await box.sh(`mkdir ~/.hermes; printf 'plugins:\n  ws-ckpt:\n    cronSchedules: ["0 12 * * *"] # noon\n' > ~/.hermes/config.yaml
    epochfs plugin install --runtime hermes`);
  const run = dialogue(
    box.spawn(['python3', join(import.meta.dirname, 'hermes-stand-in.py')], { cwd: box.dir }),
  );

  expect(await run('hermes.turn("Edit é", "echo two > a.txt")')).toEqual({ context: null, reply: 'Done.' });
  await run('hermes.turn("Delete", lambda: hermes.turn("Help", "rm b.txt", session="sub", parent="chat"))');
  await box.sh('echo mine > c.txt');
  await expectTwoTurns(box, 'Edit é', 'Delete');
  expect(await run('hermes.commands["undo-files"]("")')).toContain('back: "b.txt"');
  expect(await files(box)).toBe('two\nkept\nmine\n');
  expect((await run('hermes.turn("Next")')).context).toContain('back: "b.txt"');

  const config = await run('hermes.tool("config", auto_checkpoint=False)');
  expect(config).toMatchObject({ auto_checkpoint: false, schedules: [{ cron: '0 12 * * *' }] });
  expect(await box.sh('cat ~/.hermes/config.yaml')).toContain('# noon\n    autoCheckpoint: false\n');
  const before = await box.checkpoints();
  await run('hermes.turn("Unwatched", "echo three > a.txt")');
  expect(await box.checkpoints()).toEqual(before);
});

test("Hermes: a session's own directory, a failure, background work, a review and compression", async () => {
  const box = await mounted(FILES);
  const workspace = await openWorkspace(box);
  await box.sh('epochfs plugin install --runtime hermes');
  const run = dialogue(box.spawn(['python3', join(import.meta.dirname, 'hermes-stand-in.py')]));
  const turn = (text: string) => run(`hermes.turn(${text}, directory="${box.dir}")`);
  const ended = () => until('the turn to end', async () => (await workspace.openTurns()).length === 0);

  await turn('"Fail", "rm b.txt", fails=True');
  await ended();
  await run('hermes.commands["undo-files"]("")');
  expect(await files(box)).toBe('one\nkept\n');

  await turn('"Lead", lambda: hermes.delegate("until [ -e $T/go ]; do sleep 0.02; done; rm $W/b.txt")');
  expect(await run('hermes.commands["undo-files"]("")')).toContain('a subagent is still at work');
  await box.sh('touch $T/go');
  await ended();
  await turn('"[ASYNC DELEGATION COMPLETE — d1]\\nIt has finished."');
  await turn('"[IMPORTANT: Background process p1 completed normally (exit code 0).]"');
  await turn('"Review the conversation above", parent="chat"');
  await turn('"Long", compressed="shorter"');
  await turn('"Next", session="shorter"');
  expect(await edgesOf(workspace, 'chat')).toEqual([
    ...['before-turn-1 Fail', 'after-turn-1-cut-short Fail'],
    ...['before-turn-2 Lead', 'during-turn-2 Lead', ...Array(3).fill('after-turn-2 Lead')],
    ...['before-turn-3 Long', 'after-turn-3 Long', 'before-turn-4 Next', 'after-turn-4 Next'],
  ]);
});

test('OpenClaw: attempts, background work, housekeeping, compaction and a new conversation', async () => {
  const box = await mounted(FILES);
  const workspace = await openWorkspace(box);
  const play = replay(box, join(projectRoot, 'dist/agents/native/openclaw.js'));
  const chat = { sessionKey: 'agent:main:main', sessionId: 'chat', workspaceDir: box.dir };
  const begin = (prompt: string, context: object) =>
    play({ hook: 'before_prompt_build', args: [{ prompt }, { ...chat, ...context }] });
  const end = (context: object, success = true) =>
    play({ hook: 'agent_end', args: [{ success }, { ...chat, ...context }] });
  const spawn = (childSessionKey: string) =>
    play({ hook: 'subagent_spawned', args: [{ childSessionKey }, { requesterSessionKey: chat.sessionKey }] });

  await begin('Retried', { runId: '1' });
  await end({ runId: '1' }, false);
  await begin('Retried', { runId: '1' });
  await end({ runId: '1' });

  await begin('Lead', { runId: '2' });
  await end({ runId: '1' }, false);
  for (const name of ['ends', 'killed']) await spawn(`agent:main:subagent:${name}`);
  await end({ runId: '2' });
  await end({ sessionKey: 'agent:main:subagent:ends', sessionId: 'child', runId: 'c' });
  expect((await play({ command: 'undo', args: [chat] })).text).toContain('a subagent is still at work');
  await play({ hook: 'subagent_ended', args: [{ targetSessionKey: 'agent:main:subagent:killed' }] });
  await begin('It is done', {
    runId: '3',
    inputProvenance: { kind: 'inter_session', sourceTool: 'subagent_announce' },
  });
  await end({ runId: '3' });

  await begin('Save', {
    sessionKey: 'agent:main:internal-session-effects:4',
    sessionId: 'flush',
    runId: '4',
  });
  await begin('Long', { runId: '5' });
  await play({
    hook: 'session_end',
    args: [{ sessionId: 'chat', reason: 'compaction', nextSessionId: 'shorter' }],
  });
  await play({ hook: 'session_start', args: [{}, { ...chat, sessionId: 'shorter' }] });
  await end({ runId: '5', sessionId: 'shorter' });
  await begin('Left', { runId: '6', sessionId: 'shorter' });
  await play({ hook: 'session_end', args: [{ sessionId: 'shorter', reason: 'new' }] });

  expect(await workspace.sessions()).toMatchObject([{ id: 'chat', turnOpen: false }]);
  expect(await edgesOf(workspace)).toEqual([
    ...['before-turn-1 Retried', 'after-turn-1-cut-short Retried', 'after-turn-1 Retried'],
    ...['before-turn-2 Lead', 'during-turn-2 Lead', 'after-turn-2 Lead', 'after-turn-2 Lead'],
    ...['before-turn-3 Long', 'after-turn-3 Long', 'before-turn-4 Left', 'after-turn-4-cut-short Left'],
  ]);
});

test('dsh: a prompt, a reminder and a new goal begin a turn, and news of earlier work does not', async () => {
  const box = await mounted(FILES);
  const workspace = await openWorkspace(box);
  await box.sh('epochfs plugin install --runtime dsh');
  const play = replay(box, join(box.env.HOME!, '.dsh/profiles/node_modules/epochfs-dsh/index.js'));
  const session = { id: 'chat', header: { cwd: box.dir } };
  const turn = async (text: string, source: object, kind = 'completed') => {
    const messages = [{ content: [{ text }], source }];
    await play({ hook: 'agent/pre-step', args: [{ agent: { session }, messages, step: 1 }] });
    await play({
      hook: 'session/event',
      args: [session, { type: 'turn/end', seq: 1, data: { reason: { kind } } }],
    });
  };
  await turn('Prompt', { kind: 'user' });
  await turn('Job', { kind: 'plugin', plugin: 'tool-jobs' });
  await turn('Child', { kind: 'subagent-settled' });
  await turn('Goal', { kind: 'goal', round: 1 });
  await turn('Round', { kind: 'goal', round: 2 });
  await turn('Reminder', { kind: 'plugin', plugin: 'schedule' }, 'aborted');
  await play({ hook: 'session/flush', args: [] });
  expect(await edgesOf(workspace)).toEqual([
    ...['before-turn-1 Prompt', ...Array(3).fill('after-turn-1 Prompt')],
    ...['before-turn-2 Goal', ...Array(2).fill('after-turn-2 Goal')],
    ...['before-turn-3 Reminder', 'after-turn-3-cut-short Reminder'],
  ]);
});

test('OpenClaw: turns, commands, tools, and settings that are wrong', async () => {
  const box = await mounted(FILES);
  const play = replay(box, join(projectRoot, 'dist/agents/native/openclaw.js'));
  const settle = (text: string) =>
    box.sh(`mkdir -p ~/.openclaw; printf '${text}' > ~/.openclaw/ws-ckpt.json`);
  const chat = { agentId: 'main', sessionKey: 'agent:main:main', sessionId: 'chat' };
  const turn = async (prompt: string, shell: string, workspaceDir = box.tmp) => {
    const context = { ...chat, runId: prompt, workspaceDir };
    await play({ hook: 'before_prompt_build', args: [{ prompt, messages: [] }, context] });
    await play({
      hook: 'before_tool_call',
      args: [{ toolName: 'exec', params: { command: shell } }, context],
    });
    await play({ shell });
    expect((await play({ command: 'undo', args: [chat] })).text).toMatch(/is at work|autoCheckpoint/);
    await play({ hook: 'agent_end', args: [{ success: true, messages: [] }, context] });
  };

  await settle(`\ufeff{\r\n// Mine\r\n"workspace": "${box.dir}", "cronSchedules": ["0 9 * * *"],\r\n}`);
  await box.sh('epochfs schedule add "0 3 * * *"');
  await turn('Edit', 'echo two > a.txt');
  await turn('Delete', 'rm b.txt');
  await expectTwoTurns(box, 'Edit', 'Delete');
  await play({ command: 'undo', args: [{ ...chat, args: '2' }] });
  expect(await files(box)).toBe('one\nkept\n');

  const { details } = await play({ tool: 'epochfs_config', args: [chat, { schedules: ['0 10 * * *'] }] });
  expect(details.schedules.map(({ cron }) => cron).sort()).toEqual(['0 10 * * *', '0 3 * * *']);

  await settle('{"autoCheckpoint": "perhaps"}');
  await turn('Still watched', 'true', box.dir);
  expect((await box.json('list')).at(-1).meta.message).toBe('Still watched');
  const reply = { kind: 'final', sessionKey: chat.sessionKey, payload: { text: 'Done.' } };
  const { payload } = await play({ hook: 'reply_payload_sending', args: [reply] });
  expect(payload.text).toMatch(/^Done\.\n\n.*ws-ckpt\.json: autoCheckpoint cannot be "perhaps"/);
});

test("OpenClaw: a subagent's writes join its parent's turn, though another conversation has begun one", async () => {
  const box = await mounted(FILES);
  const play = replay(box, join(projectRoot, 'dist/agents/native/openclaw.js'));
  const [parent, other, child] = ['main', 'other', 'subagent:1'].map((name) => ({
    sessionKey: `agent:main:${name}`,
    sessionId: name,
    workspaceDir: box.dir,
  }));
  const spawned = [{ childSessionKey: child.sessionKey }, { requesterSessionKey: parent.sessionKey }];
  await play({ hook: 'before_prompt_build', args: [{ prompt: 'Lead' }, parent] });
  await play({ hook: 'subagent_spawned', args: spawned });
  await play({ hook: 'before_prompt_build', args: [{ prompt: 'Chat' }, other] });
  await play({ hook: 'before_prompt_build', args: [{ prompt: 'Help' }, child] });
  await play({ hook: 'before_tool_call', args: [{ toolName: 'exec' }, child] });
  await play({ shell: 'rm b.txt' });
  await play({ hook: 'agent_end', args: [{ success: true }, child] });
  expect(await box.json('sessions')).toMatchObject([
    { id: 'main', turns: 1, turn_open: true },
    { id: 'other' },
  ]);
  expect(await box.sh('epochfs diff --session main')).toContain('b.txt');
});

test('dsh: turns record their place, and the skill adds no checkpoint to them', async () => {
  const box = await mounted(FILES);
  await box.sh('epochfs plugin install --runtime dsh');
  const play = replay(box, join(box.env.HOME!, '.dsh/profiles/node_modules/epochfs-dsh/index.js'));
  const session = { id: 'chat', header: { cwd: box.dir }, events: [] as object[] };
  const agent = { session };
  const turn = async (text: string, shell: string, seq: number) => {
    const messages = [{ content: [{ type: 'text', text }], source: { kind: 'user' } }];
    await play({ hook: 'agent/pre-step', args: [{ agent, messages, step: 1 }] });
    await play({ shell });
    session.events.push({ type: 'turn/end', seq, data: { reason: { kind: 'completed' } } });
    await play({ hook: 'session/event', args: [session, session.events.at(-1)] });
    await play({ hook: 'session/flush', args: [] });
  };

  await turn('Edit', 'echo Edit | epochfs hook skill; echo two > a.txt', 31);
  await turn('Delete', 'rm b.txt', 58);
  await expectTwoTurns(box, 'Edit', 'Delete');
  const places = (await box.json('list')).slice(1).map(({ meta }) => meta.metadata.conversation.seq);
  expect(places).toEqual([null, null, 31, 31, 58]);
  const refused = await play({ command: 'rewind', args: [{ agent, rawInput: '' }] });
  expect(refused).toEqual({ kind: 'error', text: expect.stringContaining('no way to fork') });
  expect(await files(box)).toBe('two\n');

  const { checkpoint } = JSON.parse(await box.sh(`echo "It's \\"new\\"" | epochfs hook skill`));
  expect((await box.json('list')).at(-1)).toMatchObject({
    name: checkpoint,
    meta: { message: `It's "new"` },
  });
  await box.sh(`rm a.txt; epochfs revert ${checkpoint}`);
  expect(await files(box)).toBe('two\n');
  expect(await box.sh('epochfs hook skill', { cwd: box.tmp })).toContain('is not protected');
});
