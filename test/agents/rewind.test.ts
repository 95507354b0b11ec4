import { appendFileSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Replay } from './replay.js';
import { sharedServer } from '../support/index.js';

const server = sharedServer();

const lines = (...entries: object[]) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join('');

test('claude-code: the fork stops at the turn, and the old conversation is kept', async () => {
  const box = await server.mounted('echo 0 > a');
  const agent = new Replay(box, 'claude-code');
  for (const n of [1, 2]) {
    await agent.turn(`job ${n}`, `echo ${n} > a`);
    const [user, assistant] = [
      { type: 'user', uuid: `u${n}` },
      { type: 'assistant', uuid: `a${n}` },
    ];
    appendFileSync(
      agent.transcript,
      lines(
        { type: 'queue-operation', content: `job ${n}` },
        { ...user, parentUuid: n === 1 ? null : 'a1', promptId: `turn-${n}`, sessionId: 'chat' },
        { ...assistant, parentUuid: user.uuid, sessionId: 'chat' },
      ),
    );
  }
  appendFileSync(agent.transcript, '{"half written');
  const old = readFileSync(agent.transcript, 'utf8');

  await box.sh('echo mine > a');
  expect((await box.trySh('epochfs rewind before-turn-2')).stderr).toContain('--force');
  expect(await box.json('rewind', 'before-turn-2', '--preview')).toMatchObject({
    conflicts: ['a'],
    resume: null,
  });
  expect(await box.sh('cat a; ls $T')).toBe('mine\nchat.jsonl\n');

  for (const ref of ['before-turn-2', 'after-turn-1']) {
    const [, sessionId] = /^ {2}claude --resume (\S+)$/m.exec(await box.sh(`epochfs rewind ${ref} --force`))!;
    const fork = readFileSync(join(box.tmp, `${sessionId}.jsonl`), 'utf8')
      .trim()
      .split('\n');
    expect(fork.map((line) => JSON.parse(line))).toMatchObject([
      { uuid: 'u1', sessionId },
      { uuid: 'a1', sessionId },
    ]);
  }
  expect(await box.sh('cat a')).toBe('1\n');
  expect(readFileSync(agent.transcript, 'utf8')).toBe(old);

  renameSync(agent.transcript, `${agent.transcript}.away`);
  const failed = await box.trySh('epochfs rewind before-turn-1');
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining('cannot fork the conversation') });
  renameSync(`${agent.transcript}.away`, agent.transcript);
  expect((await box.json('rewind', 'before-turn-1')).resume).toEqual(['claude']);
  expect(await box.sh('cat a')).toBe('0\n');
});

test('without a way to fork, rewind says so and the model is told; other checkpoints are refused', async () => {
  const box = await server.mounted('echo 0 > a');
  const agent = new Replay(box, 'claude-code');
  const send = async (type: string) => {
    const event = JSON.stringify({ type, session: 'other', directory: box.dir });
    return JSON.parse((await agent.run('epochfs hook mine', event)).stdout);
  };
  const { checkpoint } = await send('turn-start');
  await agent.run('rm a');
  expect((await box.trySh(`epochfs rewind ${checkpoint}`)).stderr).toContain('still open');
  await send('turn-end');
  expect(await box.sh(`epochfs rewind ${checkpoint}`)).toContain('mine offers no way to fork');
  expect((await send('turn-start')).context).toContain('back: "a"');
  expect((await box.trySh('ck plain; epochfs rewind plain')).stderr).toContain(
    'is not at the start or the end',
  );
});

test.each([
  ['qwen', 'assistant', (id: string) => `${id}.jsonl`],
  ['copilot', 'assistant.message', (id: string) => `${id}/events.jsonl`],
])('%s: the fork has what was made before the hook ran', async (runtime, type, fileOf) => {
  const box = await server.mounted('echo 0 > a');
  const agent = new Replay(box, runtime, runtime);
  const at = (minute: number) => `2026-01-01T00:0${minute}:00.000Z`;
  const transcript_path = join(box.tmp, fileOf(runtime));
  await box.sh(`mkdir $T/${runtime}; echo 'id: ${runtime}' > $T/${runtime}/workspace.yaml`);
  for (const n of [1, 2]) {
    await agent.send('UserPromptSubmit', { transcript_path, prompt_id: `p${n}`, timestamp: at(3 * n) });
    await agent.run(`echo ${n} > a`);
    await agent.stop({ transcript_path, timestamp: at(3 * n + 2) });
    appendFileSync(transcript_path, lines({ type, n, timestamp: at(3 * n + 1) }));
  }
  for (const ref of ['before-turn-2', 'after-turn-1']) {
    const { resume } = await box.json('rewind', ref, '--session', runtime);
    const id = resume.at(-1).replace('--resume=', '');
    expect(JSON.parse(readFileSync(join(box.tmp, fileOf(id)), 'utf8'))).toMatchObject({ n: 1 });
  }
  expect((await box.json('rewind', 'before-turn-1', '--session', runtime)).resume).toEqual([runtime]);
  expect(await box.sh('cat a')).toBe('0\n');
});
