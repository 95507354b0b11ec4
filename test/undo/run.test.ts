import { expect, test } from 'vitest';
import { scratch, sharedFixture } from '../support/index.js';

const fixture = sharedFixture();

test('it mounts if needed, and passes on input, arguments and the exit code', async () => {
  const box = scratch();
  const script = `echo in | epochfs run -w $W sh -c 'cat >f; echo "$PWD $EPOCHFS_SESSION $1"; exit 7' sh --json`;
  const { code, stdout } = await box.trySh(script, { cwd: box.tmp });
  const [{ id }] = await box.json('sessions');
  expect([code, stdout]).toEqual([7, `${box.dir} ${id} --json\n`]);
  expect(await box.json('show')).toMatchObject({
    session: id,
    edge: 'end',
    metadata: { exit_code: 7 },
    changes: { files: [{ path: 'f', added: 1, sessions: [id] }] },
  });
});

test('a command that cannot start exits as in a shell, and leaves no turn open', async () => {
  const { box, ws, sh, a } = fixture();
  await sh('touch plain');
  const { code, stderr } = await box.trySh('epochfs run -- no-such-program');
  expect([code, stderr]).toEqual([127, 'error: cannot run no-such-program: command not found\n']);
  for (const command of [['./plain'], ['./plain/below'], ['true', 'x'.repeat(1 << 20)]])
    expect(await ws.run(command, { session: a })).toMatchObject({ exitCode: 126, problem: null });
  expect((await ws.sessions()).filter(({ turnOpen }) => turnOpen)).toEqual([]);
});

test('a signal reaches the command, and one that kills it kills the run too', async () => {
  const { box, ws } = fixture();
  const start = async (script: string) => {
    const job = box.spawn(['epochfs', 'run', '-w', box.dir, '--', 'sh', '-c', script]);
    await job.printed('ready');
    process.kill(job.pid, 'SIGTERM');
    return (await job.result()).code;
  };
  expect(await start(`trap 'exit 3' TERM; echo ready; while :; do sleep 0.05; done`)).toBe(3);
  expect(await start('echo ready; exec sleep 60')).toBeNull();
  expect((await ws.show('latest')).metadata).toEqual({ exit_code: 143 });
});

test('the command has the terminal, and gets Ctrl-C once', async () => {
  const program = `
import os, signal, time
got = []
signal.signal(signal.SIGINT, lambda *_: got.append(1))
print("ready", os.tcgetpgrp(0) == os.getpgrp(), os.isatty(1), flush=True)
while not got: time.sleep(0.01)
time.sleep(0.3)
print("interrupts", len(got))
raise SystemExit(5)`;
  const env = { SHELL: '/bin/bash', PROGRAM: program };
  const job = fixture().box.start(`script -qec 'exec epochfs run -- python3 -S -c "$PROGRAM"' /dev/null`, {
    env,
  });
  await job.printed('ready True True');
  job.send('\x03');
  await job.printed('interrupts 1');
  expect((await job.result()).code).toBe(5);
});

test("--rollback-on-failure takes back a failed command's changes, and only those", async () => {
  const { box, ws, sh, files } = fixture();
  await sh('mkdir sub; echo 0 >sub/f');
  const job = box.start(
    `cd sub; epochfs run --rollback-on-failure sh -c 'rm f; echo x >g; echo ready; read x; exit 2'`,
  );
  await job.printed('ready');
  await sh('echo mine >mine');
  expect(await job.result()).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('2 changes went back'),
  });
  expect(await files()).toEqual({ 'sub/f': '0', mine: 'mine' });
  await ws.redo();
  expect(await ws.run(['touch', 'kept'], { rollbackOnFailure: true })).toMatchObject({ reverted: null });
  expect(await files()).toEqual({ 'sub/g': 'x', mine: 'mine', kept: '' });
});

test("--rollback-on-failure keeps someone else's lines in the command's file", async () => {
  const { box, sh, files } = fixture();
  await sh('seq 5 >f');
  const job = box.start(
    `epochfs run --rollback-on-failure sh -c 'sed -i s/1/x/ f; echo ready; read x; exit 2'`,
  );
  await job.printed('ready');
  await sh('echo mine >>f');
  expect((await job.result()).code).toBe(2);
  expect(await files()).toEqual({ f: '1\n2\n3\n4\n5\nmine' });
});

test('a conflict stops --rollback-on-failure, and does not hide the exit code', async () => {
  const { box, sh, files } = fixture();
  const job = box.start(`epochfs run --rollback-on-failure sh -c 'echo x >f; echo ready; read x; exit 2'`);
  await job.printed('ready');
  await sh('echo mine >>f');
  expect(await job.result()).toMatchObject({ code: 2, stderr: expect.stringMatching(/conflict.* f\n/) });
  expect(await files()).toEqual({ f: 'x\nmine' });
});

test('overlapping runs of one session each end with a checkpoint', async () => {
  const { ws, a } = fixture();
  const meet = (mine: string, other: string) =>
    ws.run(['sh', '-c', `touch ${mine}; until [ -e ${other} ]; do sleep 0.02; done`], { session: a });
  for (const result of await Promise.all([meet('x', 'y'), meet('y', 'x')]))
    expect(result).toMatchObject({ exitCode: 0, problem: null, after: expect.any(String) });
});
