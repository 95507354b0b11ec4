/** The plugins for pi and OpenCode, with the events in `events/`, which were recorded from those programs. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mounted, openWorkspace, type Sandbox, scratch } from '../support/index.js';
import { dialogue, edgesOf } from './native.js';

const FILES = 'echo one > a; echo precious > b';

const recorded = (runtime: string) =>
  JSON.parse(readFileSync(join(import.meta.dirname, `events/${runtime}.json`), 'utf8'));

async function loaded(box: Sandbox, runtime: string, edit = '') {
  const { files } = JSON.parse(await box.sh(`epochfs plugin install --runtime ${runtime} --json`));
  if (edit) await box.sh(`sed -i '${edit}' ${files[0].path}`);
  const script = join(import.meta.dirname, 'replay-script.mjs');
  const ask = dialogue(box.spawn(['node', script, files[0].path], { cwd: box.dir }));
  return (...step: unknown[]) => ask(step);
}

test('pi: turns, their endings, commands, the note to the model and a fork', async () => {
  const box = await mounted(FILES);
  const [step, events] = [await loaded(box, 'pi'), recorded('pi')];
  const play = async (...names: string[]) => {
    for (const name of names) await step(events[name].type, events[name]);
  };
  await play('start', 'prompt', 'tool');
  await step('shell', 'echo two > a');
  expect((await step('/undo', '')).shown).toEqual([expect.stringContaining('the agent is at work')]);
  await play('answered', 'settled', 'woken');
  await step('shell', 'rm b');
  await play('answered', 'settled');
  await box.sh('echo mine > c');
  expect((await step('/undo', '')).shown).toEqual([expect.stringContaining('back: "b"')]);
  expect(await box.sh('cat a b c')).toBe('one\nprecious\nmine\n');
  expect((await step('before_agent_start', events.prompt)).result.message.content).toContain('back: "b"');
  await play('failed', 'settled', 'prompt', 'answered', 'aborted', 'prompt', 'shutdown');
  expect(
    (await edgesOf(await openWorkspace(box))).map((edge) => edge.replace(' sweep the floor', '')),
  ).toEqual([
    ...['before-turn-1', 'after-turn-1', 'after-turn-1'],
    ...[2, 3, 4].flatMap((turn) => [`before-turn-${turn}`, `after-turn-${turn}-cut-short`]),
  ]);

  const entries = [
    { type: 'session', id: 'chat' },
    ...['leaf', 'later'].map((id) => ({ type: 'message', id })),
  ];
  writeFileSync(join(box.tmp, 'chat.jsonl'), entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
  const [, , id] = (await box.json('rewind', 'before-turn-2')).resume;
  const fork = (await box.sh(`cat $T/*_${id}.jsonl`)).trim().split('\n');
  expect(fork.map((line) => JSON.parse(line).id)).toEqual([id, 'leaf']);
});

test.each([
  ['the directory is not protected', '', 'epochfs run -- pi'],
  ['Node.js has moved', 's|"command":\\["|&/gone|', 'epochfs plugin install --runtime pi'],
])('pi: when %s, the user is told once', async (_, edit, advice) => {
  const step = await loaded(scratch(), 'pi', edit);
  const prompt = async () => (await step('before_agent_start', recorded('pi').prompt)).shown;
  expect([await prompt(), await prompt()]).toEqual([[expect.stringContaining(advice)], []]);
});

test('opencode: steering, a subagent, an interruption, commands and the note to the model', async () => {
  const box = await mounted(FILES);
  const [step, events, workspace] = [
    await loaded(box, 'opencode'),
    recorded('opencode'),
    await openWorkspace(box),
  ];
  const play = async (session: string, ...names: string[]) => {
    for (const name of names)
      await step(...JSON.parse(JSON.stringify(events[name]).replaceAll('"chat"', `"${session}"`)));
  };
  const command = (command: string) =>
    step('command.execute.before', { sessionID: 'chat', command, arguments: '' });
  const [config] = (await step('config', { command: { 'redo-files': { template: 'Mine' } } })).args;
  expect(config).toMatchObject({
    command: { 'undo-files': {}, 'redo-files': { template: 'Mine' } },
    mcp: { epochfs: {} },
  });

  await play('chat', 'prompt', 'busy', 'tool', 'called', 'prompt');
  await play('sub', 'prompt', 'busy');
  await play('chat', 'answered', 'idle');
  expect(await workspace.openTurns()).toMatchObject([{ session: 'chat', turn: 1 }]);
  await step('shell', 'rm b');
  await play('sub', 'answered', 'idle');
  await play('chat', 'woken', 'busy', 'answered', 'idle', 'idle');
  await box.sh('echo mine > c');
  expect(await command('redo-files')).toEqual({ args: expect.anything(), shown: [] });
  expect(await command('undo-files')).toMatchObject({
    result: 'thrown',
    shown: [expect.stringContaining('back: "b"')],
  });
  expect(await box.sh('cat b c')).toBe('precious\nmine\n');

  const { parts } = (await step(...events.prompt)).args[1];
  expect(parts[1]).toMatchObject({ synthetic: true, text: expect.stringContaining('back: "b"') });
  await play('chat', 'busy', 'called', 'idle');
  expect(await edgesOf(workspace)).toEqual(
    [
      'before-turn-1',
      'during-turn-1',
      'after-turn-1',
      'after-turn-1',
      'before-turn-2',
      'after-turn-2-cut-short',
    ].map((name) => `${name} sweep the floor`),
  );
});
