import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { isRoot, killIfAlive, pathsOf, projectRoot, sharedFixture, until } from '../support/index.js';

const fixture = sharedFixture();
const ownedBy = async (session: string) => pathsOf(await fixture().ws.diff(fixture().a, 'live', { session }));

describe('who wrote what', () => {
  test('descendants belong to the session, however they are started', async () => {
    const { box, sh, as, a } = fixture();
    await sh('ck $a; mkfifo $T/go $T/done');
    await as(
      a,
      `env -i /bin/sh -c 'echo >bare'
      python3 -S -c 'import threading; threading.Thread(target=lambda: open("thread", "w").close()).start()'
      node -e 'fs.promises.writeFile("pool", "x")'
      (setsid sh -c 'read x <$T/go; echo >daemon; echo >$T/done' &>/dev/null &)`,
    );
    await box.sh('echo >mine; echo >$T/go; read <$T/done');
    expect(await ownedBy(a)).toEqual(['bare', 'daemon', 'pool', 'thread']);
    const changes = await fixture().ws.diff(a);
    expect(changes.find(({ path }) => path === 'mine')?.sessions).toEqual([null]);
  });

  test('binding takes a running process and its children from then on, across a server kill', async () => {
    const { box, ws, sh, a, b } = fixture();
    await sh('ck $a; mkfifo $T/go');
    const job = box.start(`echo >early; (read <$T/go; echo >child) & echo ready; read; echo >late; wait
      echo half; read; echo >other`);
    await job.printed('ready');
    await ws.bind(a, job.pid);
    const { serverPid } = await ws.status();
    killIfAlive(serverPid!);
    await until('a new server', async () => ![null, serverPid].includes((await ws.status()).serverPid));
    job.send();
    await sh('echo >$T/go');
    await job.printed('half');
    await ws.bind(b, job.pid);
    job.send();
    await job.output();
    expect([await ownedBy(a), await ownedBy(b)]).toEqual([['child', 'late'], ['other']]);
  });

  test('a process that gets the pid of a dead one inherits neither its session nor its turn', async () => {
    const { box, ws, sh, a } = fixture();
    await sh('ck $a');
    // In a pid namespace of its own, the next pid can be chosen. The server runs there too.
    const script = `
      export EPOCHFS_HOME=$T/state; mkdir $T/w; epochfs mount $T/w >&2; cd $T/w; mkdir .epochfs/checkpoints/start
      mkfifo $T/go $T/done; writer() { read <$T/go; echo >$1; echo >$T/done; read <$T/go; }
      write() { echo >$T/go; read <$T/done; }
      writer first & pid=$!
      node --input-type=module -e "const ws = await (await import('$SDK')).Workspace.open();
        await ws.bind('S', $pid); await ws.beginTurn('S', { pid: $pid })"
      write; echo >$T/go; wait $pid
      python3 -S -c "
import ctypes, os
args = (ctypes.c_uint64 * 11)(); tid = ctypes.c_int($pid)
args[4], args[8], args[9] = 17, ctypes.addressof(tid), 1
child = ctypes.CDLL(None).syscall(435, args, 88)
if child == 0: os.execvp('sh', ['sh', '-c', 'echo >second; epochfs sessions --json >$T/sessions'])
assert child == $pid; os.waitpid(child, 0)"
      epochfs diff start --session S; grep turn_open $T/sessions; cd /; epochfs unmount $T/w >&2`;
    const env = { SCRIPT: script, SDK: join(projectRoot, 'dist/index.js') };
    const user = isRoot ? '' : '--map-root-user';
    const output = await box.sh(`unshare ${user} -fp --mount-proc --kill-child bash -ec "$SCRIPT"`, {
      env,
      cwd: '/',
    });
    expect(output).toMatch(/^\+ {2}first\n\n1 change\n.*"turn_open": false/);
    expect(await ws.diff(a)).toEqual([]);
  });

  test.each([' ', '\x1b', 'a\0', 'x'.repeat(1 << 20)])(
    'a session id is short, plain text (%#)',
    async (id) => {
      await expect(fixture().ws.beginTurn(id)).rejects.toHaveProperty('code', 'INVALID_ARGUMENT');
    },
  );
});

describe('turns', () => {
  test('an open turn stops undo, revert and redo, unless they are forced or its process has died', async () => {
    const { box, ws, sh, files, a, b } = fixture();
    const agent = box.spawn(['sleep', '100']);
    await sh('echo 1 >f; ck $a');
    await ws.beginTurn(a, { pid: agent.pid });
    await fixture().turn(b, 'echo b >b');
    await sh('echo 2 >f');
    for (const refused of [
      () => ws.undo(),
      () => ws.revert(a),
      () => ws.redo(),
      () => ws.undo({ session: a }),
    ])
      await expect(refused()).rejects.toMatchObject({
        code: 'TURN_OPEN',
        message: expect.stringContaining(a),
      });
    expect((await ws.undo({ preview: true })).deleted).toEqual(['b']);
    await ws.undo({ session: b });
    await ws.revert(a, { force: true });
    expect(await files()).toEqual({ f: '1' });
    agent.kill();
    await agent.result();
    expect((await ws.sessions()).find(({ id }) => id === a)).toMatchObject({ turns: 1, turnOpen: false });
    await ws.redo();
    expect(await files()).toEqual({ f: '2' });
  });

  test("list, chain and diff give one session's part", async () => {
    const { ws, turn, a, b } = fixture();
    await turn(a, 'echo >one');
    await turn(b, 'echo >theirs');
    await turn(a, 'echo >two');
    await ws.checkpoint({ name: a, session: a });
    const chain = await ws.chain();
    expect(chain.map(({ turn, edge }) => `${turn} ${edge}`)).toEqual([
      'null null',
      '2 end',
      '2 start',
      '1 end',
      '1 start',
    ]);
    expect((await ws.list({ session: a })).map(({ name }) => name).reverse()).toEqual(
      chain.map(({ name }) => name),
    );
    expect(await ws.chain(chain[3].name)).toEqual(chain.slice(3));
    expect(await ws.chain(undefined, { session: b })).toHaveLength(2);
    expect(pathsOf(await ws.diff(undefined, 'live', { session: a }))).toEqual(['one', 'two']);
    await expect(ws.endTurn(a)).rejects.toHaveProperty('code', 'NOTHING_TO_DO');
    await expect(ws.undo({ session: 'nobody' })).rejects.toHaveProperty('code', 'SESSION_NOT_FOUND');
  });
});

describe("a session's undo", () => {
  test.each([
    ['saved it by a rename', 'echo a >>f', 'sed -i s/0/mine/ f'],
    ['wrote it after a save by a rename', 'sed -i s/0/a/ f', 'echo mine >>f'],
    ['made it again', 'rm f', 'echo mine >f'],
    ['removed it', 'echo a >>f', 'rm f'],
    ['changed its mode too', 'chmod 600 f', 'chmod +x f'],
    ['took its old name', 'mv f g', 'echo mine >f'],
  ])('is a conflict if someone else %s', async (_, theirs, mine) => {
    const { box, ws, sh, turn, files, a } = fixture();
    await sh('echo 0 >f');
    await turn(a, `${theirs}; echo a >other`);
    await sh(mine);
    const before = await box.tree();
    const preview = await ws.undo({ session: a, preview: true });
    expect([preview.conflicts, pathsOf(preview.overwritten)]).toEqual([['f'], ['f']]);
    await expect(ws.undo({ session: a })).rejects.toHaveProperty('code', 'CONFLICT');
    expect(await box.tree()).toEqual(before);
    const { saved } = await ws.undo({ session: a, force: true });
    expect(await files()).toEqual({ f: '0' });
    await ws.rollback(saved!);
    expect(await box.tree()).toEqual(before);
  });

  test("moves a directory back with others' edits in it", async () => {
    const { ws, sh, turn, files, a } = fixture();
    await sh('mkdir d; echo 0 >d/f');
    await turn(a, 'mv d e');
    await sh('echo mine >e/f; echo mine >e/g');
    await ws.undo({ session: a });
    expect(await files()).toEqual({ 'd/f': 'mine', 'd/g': 'mine' });
  });

  test('has no claim on a file after its change to it was undone', async () => {
    const { ws, sh, turn, files, a } = fixture();
    await sh('echo 0 | tee f g');
    await turn(a, 'echo a >g');
    await turn(a, 'echo a >f');
    await ws.undo({ session: a });
    await sh('echo mine >f');
    expect(pathsOf(await ws.diff(undefined, 'live', { session: a }))).toEqual(['g']);
    await ws.undo({ session: a });
    expect(await files()).toEqual({ f: 'mine', g: '0' });
  });

  test('is no conflict with changes that were undone, nor with a redo', async () => {
    const { ws, sh, turn, files, a, b } = fixture();
    await sh('echo 0 >f');
    await turn(a, 'echo a >f');
    await ws.undo();
    await ws.redo();
    await turn(b, 'sed -i s/a/b/ f');
    await expect(ws.undo({ session: a })).rejects.toHaveProperty('code', 'CONFLICT');
    await ws.undo({ session: b });
    await ws.undo({ session: a });
    expect(await files()).toEqual({ f: '0' });
    await ws.redo({ session: a });
    await ws.redo({ session: b });
    expect(await files()).toEqual({ f: 'b' });
  });

  test('goes back turn by turn past those of others, and stops at its start', async () => {
    const { ws, turn, files, a, b } = fixture();
    for (const n of [1, 2, 3]) for (const session of [a, b]) await turn(session, `echo ${n} >${session[0]}`);
    const { droppedTurns } = await ws.undo({ session: a, steps: 2 });
    expect(droppedTurns).toEqual([2, 3].map((turn) => ({ session: a, turn })));
    expect(await files()).toEqual({ a: '1', b: '3' });
    await ws.undo({ session: a });
    await expect(ws.undo({ session: a })).rejects.toHaveProperty('code', 'NOTHING_TO_DO');
    await ws.redo({ session: a, steps: 2 });
    expect(await files()).toEqual({ a: '2', b: '3' });
  });
});
