import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { CollectionScheduler } from '../../dist/server/background/collection.js';
import { nextCut } from '../../src/store/data/chunker.js';
import { flip, storePath, volume } from '../faults/damage.js';
import { Direct } from '../store/direct.mjs';
import { scratchDirectory } from '../store/script.js';
import { count, mounted, needsRoot, openWorkspace, scratch, sharedServer, until } from '../support/index.js';

// Moments would hold what these tests expect to be freed.
const server = sharedServer({ moments: 'off' });

const MB = 1 << 20;
const LARGE_BYTES = count('LARGE_FILE_MB', 16, 256) * MB;

const FILL_DISK = 'cat /dev/zero >$EPOCHFS_HOME/hog || truncate -s -1M $EPOCHFS_HOME/hog';

async function onSmallDisk(context) {
  needsRoot(context);
  const box = scratch();
  await volume(box, box.home, 64);
  await box.mount();
  return { box, workspace: await openWorkspace(box) };
}

test('gc says when the disk is too full to pack', async (context) => {
  const { box, workspace } = await onSmallDisk(context);
  // This is too little to be packed in the background.
  await box.sh(`head -c 512K /dev/urandom | tee f >$T/f; ${FILL_DISK}`);
  expect((await workspace.gc()).warnings).toContainEqual(expect.stringContaining('too full'));
  await box.sh('rm $EPOCHFS_HOME/hog');
  expect((await workspace.gc()).warnings).toEqual([]);
  await box.sh('dd if=f iflag=direct bs=64K | cmp - $T/f');
});

test('a full disk can be emptied', async (context) => {
  const { box, workspace } = await onSmallDisk(context);
  await workspace.checkpoint({ name: 'a' });
  expect((await box.trySh('cat /dev/urandom >big')).stderr).toContain('No space left on device');
  await box.sh(FILL_DISK);
  // Whether it warns depends on how much was packed while the writer waited for room.
  for (const warning of (await workspace.gc()).warnings) expect(warning).toContain('too full');
  await workspace.delete((await workspace.rollback('a')).saved);
  expect((await workspace.gc()).afterBytes).toBeLessThan(MB);
  await box.sh('echo ok >f; head -c 30M /dev/urandom >big');
  expect((await workspace.fsck({ deep: true })).problems).toEqual([]);
});

test('small overwrites add little, and with the file and its checkpoints gone the store is nearly empty', async () => {
  const box = await server.mounted();
  const workspace = await openWorkspace(box);
  await box.sh(`head -c ${LARGE_BYTES} /dev/urandom >big`);
  const before = (await workspace.gc()).afterBytes;
  await box.python(`
    fd = os.open('big', os.O_WRONLY)
    for i in range(50):
      os.pwrite(fd, os.urandom(4096), i * ${Math.floor(LARGE_BYTES / 51)}); os.mkdir(f'.epochfs/checkpoints/c{i}')`);
  expect((await workspace.gc()).afterBytes - before).toBeLessThan(2 * MB);
  await box.sh('rm big');
  for (const { name } of await workspace.list()) await workspace.delete(name);
  expect((await workspace.gc()).afterBytes).toBeLessThan(MB);
});

test('an open file outlives its directory, a checkpoint and gc, and leaves no stand-in', async () => {
  const box = await server.mounted('mkdir d; echo content >d/f');
  const script = 'exec 3<d/f; rm d/f; rmdir d; (ck a; epochfs gc) >/dev/null; ls -A; dd iflag=direct <&3';
  expect(await box.sh(script)).toBe('content\n');
});

test('what is overwritten is freed with no gc', async () => {
  const box = await server.mounted();
  const workspace = await openWorkspace(box);
  await box.sh('for n in {1..8}; do dd if=/dev/zero of=f bs=1M count=40; done');
  await until('a collection', async () => (await workspace.status()).storeBytes < 250 * MB);
  await box.sh('cmp f <(head -c 40M /dev/zero)');
});

async function openDirect() {
  const direct = await new Direct(join(scratchDirectory(), 'store')).start();
  direct.create('./f', 0o644);
  direct.write('./f', 0, 5 * MB, 'text');
  await direct.flush();
  return direct;
}

test('a quiet store is packed, and then has no timer', async () => {
  const direct = await openDirect();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  direct.opened.busyAt = -Infinity;
  const housekeeper = new CollectionScheduler({
    store: direct.door,
    isServing: true,
    mounts: [{ driver: {}, live: direct.live }],
  });
  const segmentsAfter = async (ms: number) => {
    const passed = new Promise((resolve) => (housekeeper.onPass = resolve));
    vi.advanceTimersByTime(ms);
    await passed;
    await direct.flush();
    return direct.opened.journal.segments();
  };
  // A copy that is under way may still need the packed segment.
  expect(await segmentsAfter(10_001)).toEqual([1, 2]);
  expect(await segmentsAfter(60_001)).toEqual([2]);
  await vi.runOnlyPendingTimersAsync(); // The worker thread ends.
  expect(vi.getTimerCount()).toBe(0);
  expect(direct.opened.state.counters.referencedBytes).toBe(5 * MB);
  await direct.stop();
});

test('fsck finds each count that collection trusts, if it is wrong', async () => {
  const direct = await openDirect();
  await direct.collect('complete');
  direct.write('./f', 0, 10, 'more');
  const { chunks, streams, epochs } = direct.opened.state;
  const [[, , id]] = streams.piecesOver(direct.inoOf('./f'), [[0, 1]]);
  const messages = async () => (await direct.fsck()).problems.map(({ message }) => message).join();
  const faults = {
    'miscounts its uses': (by) => (chunks.get(id).uses += by),
    'miscounts its bytes in use': (by) => (chunks.packs.get(1).used += by),
    'miscounts its bytes': (by) => epochs.grow(direct.live.branch.head, by),
  };
  for (const [message, change] of Object.entries(faults)) {
    change(1);
    expect(await messages()).toContain(message);
    change(-1);
  }
  expect(await messages()).toBe('');
  streams.unlist(direct.opened.journal.segments().at(-1), direct.inoOf('./f'));
  expect(await messages()).toContain('a segment that it uses');
  await direct.stop();
});

test('a damaged pack gives EIO, is named by fsck, and heals when the same bytes are written again', async () => {
  const box = await mounted('head -c 1M /dev/urandom >f; cp f $T');
  const workspace = await openWorkspace(box);
  await workspace.gc();
  const [name] = fs.readdirSync(storePath(box, 'packs'));
  const pack = storePath(box, `packs/${name}`);
  flip(pack, 'epochfs pack', 100);
  fs.truncateSync(pack, fs.statSync(pack).size - 1);
  expect((await box.trySh('dd if=f iflag=direct bs=1M')).stderr).toContain('Input/output error');
  expect((await workspace.fsck({ deep: true })).problems).toMatchObject([
    { kind: 'data', paths: ['f'], message: expect.stringContaining(name) },
    { message: expect.stringContaining('table of contents') },
  ]);
  await box.sh('cp $T/f again');
  expect((await workspace.gc({ exhaustive: true })).warnings).toEqual([]);
  await box.sh('dd if=f iflag=direct bs=1M | cmp - $T/f');
  expect((await workspace.fsck({ deep: true })).problems).toEqual([]);
});

test('an insertion changes only the chunks around it', () => {
  const chunksOf = (data: Buffer): string[] => {
    const length = nextCut(data);
    return length === 0 ? [] : [data.toString('latin1', 0, length), ...chunksOf(data.subarray(length))];
  };
  const data = randomBytes(4 * MB);
  const before = new Set(chunksOf(data));
  const after = chunksOf(Buffer.concat([data.subarray(0, MB), Buffer.from('inserted'), data.subarray(MB)]));
  expect(after.length).toBeGreaterThan(80);
  expect(after.filter((chunk) => !before.has(chunk)).length).toBeLessThan(after.length / 4);
});
