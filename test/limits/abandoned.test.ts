/** What becomes of a command whose client has gone, and what one says while it waits. */
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { encodeRequest } from '../../dist/api/wire.js';
import { Digests } from '../../dist/history/digest/digests.js';
import { socketPath } from '../../dist/home/socket.js';
import { Store } from '../../dist/store/index.js';
import { tolerating } from '../../dist/system/errors.js';
import { Cancelled, Requester } from '../../dist/system/tasks.js';
import { folderOf, pidOf, shutDown, storePath } from '../faults/damage.js';
import { mounted, openFixture, type Sandbox, scratch, until } from '../support/index.js';
import { cpuSeconds, gate, interrupt, said } from './support.js';

const command = (box: Sandbox, line: string) => box.spawn(['epochfs', ...line.split(' '), '-w', box.dir]);

/** The command that closes a fork holds up all others until the gate opens. */
async function heldUp() {
  const box = scratch();
  const door = gate(box, 'umount', 'fusermount3');
  await box.mount();
  const fixture = await openFixture(box);
  await fixture.sh('echo old >f; ck one; echo new >f; ck two; echo unsaved >g');
  const fork = await fixture.fork('fork');
  door.close();
  const closing = fork.unmount();
  await door.reached();
  return { ...fixture, release: () => (door.open(), closing) };
}

test('a command that waits says for what, and after Ctrl-C never starts', async () => {
  const { box, ws, files, release } = await heldUp();
  const names = async () =>
    (await ws.list()).map(({ name }) => name).filter((name) => !name.startsWith('fork-'));
  const before = await names();
  const lines = [
    'rollback one',
    'undo',
    'revert one',
    'checkpoint late',
    'delete one',
    'prune --keep 0',
    'purge f --yes',
  ];
  const [patient, ...jobs] = ['pin two', ...lines].map((line) => command(box, line));
  for (const job of jobs) {
    await said(job, 'waiting for another command (unmount)\n');
    await interrupt(job);
  }
  await release();
  expect(await patient.result()).toMatchObject({ code: 0 });
  await ws.unpin('two');
  await ws.gc();
  expect(await names()).toEqual(before);
  expect(await files()).toEqual({ f: 'new', g: 'unsaved' });
});

test('a repair and a purge do not wait for each other', async () => {
  const { box, release } = await heldUp();
  const repair = command(box, 'fsck --repair');
  const purge = command(box, 'purge f --yes');
  await said(purge, 'waiting for another command (unmount)');
  await release();
  await Promise.all([repair.output(), purge.output()]);
});

test('a tool call that is cancelled, or a request over HTTP that is abandoned, never starts', async () => {
  const { box, ws, files, release } = await heldUp();
  const mcp = command(box, 'mcp');
  const send = (message: object) => mcp.send(JSON.stringify({ jsonrpc: '2.0', ...message }));
  const clientInfo = { name: 'test', version: '1' };
  send({
    id: 1,
    method: 'initialize',
    params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo },
  });
  send({ id: 2, method: 'tools/call', params: { name: 'rollback', arguments: { ref: 'one' } } });
  await said(mcp, 'waiting for');
  send({ method: 'notifications/cancelled', params: { requestId: 2 } });
  send({ id: 3, method: 'tools/call', params: { name: 'list', arguments: {} } });
  await mcp.printed('"id":3');

  const ui = command(box, 'ui --json --no-open');
  await ui.printed('}');
  const { url, token } = JSON.parse(ui.stdout);
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const leaving = new AbortController();
  const options = { method: 'POST', headers, body: '{"ref":"one"}', signal: leaving.signal };
  const request = fetch(new URL('/api/rollback', url), options).catch(() => {});
  await said(ui, 'waiting for');
  leaving.abort();
  await request;
  expect((await fetch(new URL('/api/list', url), { headers })).status).toBe(200);

  await release();
  await ws.checkpoint();
  expect(await files()).toEqual({ f: 'new', g: 'unsaved' });
});

test('a request that the server reads only after its client has gone does not start', async () => {
  const box = await mounted();
  const { ws, sh, files } = await openFixture(box);
  await sh('ck one; echo new >f');
  const folder = fs.openSync(folderOf(box), 'r');
  onTestFinished(() => fs.closeSync(folder));
  const server = pidOf(box, 'server')!;
  process.kill(server, 'SIGSTOP');
  const socket = net.connect(socketPath(folder));
  socket.write(encodeRequest({ id: 0, method: 'delete', params: { ref: 'one' } }), () => socket.destroy());
  await once(socket, 'close');
  process.kill(server, 'SIGCONT');
  await ws.checkpoint({ name: 'two' });
  expect((await ws.list()).map(({ name }) => name)).toEqual(expect.arrayContaining(['one', 'two']));
  expect(await files()).toEqual({ f: 'new' });
});

test('a command that is under way stops, on its worker thread too, and changes nothing', async () => {
  const box = await mounted();
  const { ws, sh, turn } = await openFixture(box);
  // Each of these names takes seconds to compare or to merge, and all of them many minutes.
  const scramble = 'shuf -r -i 1-50 -n 400000 >f';
  await sh(`${scramble}; for i in {1..200}; do ln f f$i; done; ck one`);
  await turn('agent', scramble);
  await sh(`${scramble}; cp f $T/wanted; ck two`);
  const [server, before] = [pidOf(box, 'server')!, await ws.list()];
  for (const line of ['diff one --stat', 'diff one --patch', 'show two', 'undo --markers']) {
    const [start, job] = [cpuSeconds(server), command(box, line)];
    await until(`the server to work on ${line}`, () => cpuSeconds(server) > start + 0.5);
    await interrupt(job);
    const left = cpuSeconds(server);
    await until(
      'the server to rest',
      async () => cpuSeconds(server) === (await sleep(300), cpuSeconds(server)),
    );
    expect(cpuSeconds(server) - left, line).toBeLessThan(1);
  }
  await ws.unpin('two');
  expect(await ws.list()).toEqual(before);
  await sh('cmp f $T/wanted');
});

test('fsck, du, the search of a purge and a digest stop too', async () => {
  const box = await mounted('mkdir d; for i in {1..300}; do echo $i >d/$i; done');
  await shutDown(box);
  const store = await Store.open(storePath(box, ''), { info() {}, warn() {}, error() {} });
  onTestFinished(() => store.close());
  const { epoch } = store.checkpoints.all()[0];
  const readings: ((requester: Requester) => Promise<unknown>)[] = [
    (requester) => store.upkeep.check({ deep: true, requester }),
    (requester) => store.withReader((reader) => store.upkeep.measureUsage(reader.view(epoch), 1), requester),
    (requester) => store.upkeep.previewPurge(['d'], requester),
    (requester) => new Digests(store).of(epoch, true, requester),
  ];
  for (const read of readings) {
    await read(new Requester());
    const requester = new Requester();
    const reading = read(requester);
    queueMicrotask(() => requester.leave());
    await expect(reading).rejects.toBeInstanceOf(Cancelled);
  }
});

/** Lists the root into a page of a file whose server is stopped, and so holds the root's lock until that goes on. */
const HOLD_ROOT = `import ctypes, mmap, os, signal, sys
page = mmap.mmap(os.open(sys.argv[1], os.O_RDONLY), 4096, mmap.MAP_PRIVATE)
root, address = os.open(sys.argv[2], os.O_RDONLY), ctypes.addressof(ctypes.c_char.from_buffer(page))
os.kill(int(sys.argv[3]), signal.SIGSTOP)
ctypes.CDLL(None).getdents64(root, ctypes.c_void_p(address), 4096)`;

function waitOf(thread: number | string): string {
  return tolerating(['ENOENT', 'ESRCH'], () => fs.readFileSync(`/proc/${thread}/wchan`, 'utf8')) ?? '';
}

/** A rollback that moves a directory needs the lock of its parent, before the kernel counts as up to date. */
async function settling() {
  const [box, other] = [await mounted('mkdir a; echo old >a/f'), await mounted('seq 2000 >page')];
  await box.sh('ck one; mv a b; echo new >b/f; ck two; ls -l . b');
  const stopped = pidOf(other, 'server')!;
  const open = () => void process.kill(stopped, 'SIGCONT');
  onTestFinished(open);
  const holder = box.spawn(['python3', '-c', HOLD_ROOT, `${other.dir}/page`, box.dir, String(stopped)]);
  await until('the lock to be held', () => /folio|page/.test(waitOf(holder.pid)));
  const rollback = command(box, 'rollback one');
  const threads = () => fs.readdirSync(`/proc/${pidOf(box, 'server')}/task`);
  const reached = () =>
    until('the server to wait for it', () => threads().some((id) => /fuse_reverse|rwsem/.test(waitOf(id))));
  await reached();
  return { box, door: { open }, rollback };
}

test("no other client hears of a step before the kernel's caches are up to date", async () => {
  const { box, door, rollback } = await settling();
  const list = command(box, 'list');
  await said(list, 'waiting for the kernel');
  expect(list.stdout).toBe('');
  door.open();
  await Promise.all([list.output(), rollback.output()]);
});

test('a client whose server dies in a step returns only when the successor has finished it', async () => {
  const { box, door, rollback } = await settling();
  process.kill(pidOf(box, 'server')!, 'SIGKILL');
  await said(rollback, 'waiting for the server');
  door.open();
  expect(await rollback.result()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('the server stopped'),
  });
  expect(await box.sh('cat */f; ls')).toBe('old\na\n');
});
