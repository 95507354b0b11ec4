import { constants } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { checkpointNow } from '../../src/history/checkpoint.js';
import { Engine } from '../../src/store/engine.js';
import { Edit, ROOT, Store } from '../../src/store/index.js';
import { WritableTree } from '../../src/store/tree/writable-tree.js';
import { silentLog } from '../support/log.js';
import { count, mounted, openWorkspace, scratch } from '../support/index.js';

/** A store with the directory `d`, 300 files in it, and the checkpoint `sound`. */
async function seeded() {
  const engine = await Engine.open(join(scratch().tmp, 'store'), silentLog);
  const store = new Store(engine);
  onTestFinished(() => store.close());
  const branch = store.branches.main;
  const create = (parent: number, name: string, type: number) => {
    const ino = store.nextIno();
    store.edit(
      branch,
      new Edit().create(ino, parent, name, { mode: type | 0o700, uid: 0, gid: 0, rdev: 0, target: '' }),
    );
    return ino;
  };
  const write = (ino: number, offset: number, data = Buffer.alloc(100)) =>
    store.edit(branch, new Edit().write(ino, offset, data));
  const directory = create(ROOT, 'd', constants.S_IFDIR);
  const [file] = Array.from({ length: 300 }, (_, i) => create(directory, `f${i}`, constants.S_IFREG));
  write(file, 0);
  const checkpoint = (name: string) => checkpointNow(store, branch, { name });
  checkpoint('sound');
  const draft = () => new WritableTree(engine.state, branch.head);
  return { store, directory, file, write, checkpoint, draft };
}

test('finds a file of the live tree whose bytes have been let go, and accepts one of an old state', async () => {
  const { store, file, checkpoint, draft } = await seeded();
  draft().editInode(file).dropped = true;
  checkpoint('hollow');
  expect((await store.upkeep.check()).problems).toMatchObject([
    { kind: 'data', paths: ['d/f0'], live: true },
  ]);
  store.edit(store.branches.main, new Edit().unlink(file, ...draft().inode(file).links[0]));
  expect((await store.upkeep.check()).problems).toEqual([]);
});

type Seeded = Awaited<ReturnType<typeof seeded>>;

test.each<[RegExp, string, (seeded: Seeded) => unknown]>([
  [/miscounts its entries/, 'd', ({ draft, directory }) => draft().editInode(directory).size++],
  [/miscounts its subdirectories/, '.', ({ draft }) => draft().editInode(ROOT).subdirectories++],
  [/miscounts its bytes/, 'd/f0', ({ draft, file }) => draft().editInode(file).allocated++],
  [/past its end/, 'd/f0', ({ draft, file }) => draft().editInode(file).size--],
  [/overlap/, 'd/f0', ({ draft, file }) => draft().editInode(file).root.rows.unshift([50, 10, 0])],
  [/does not say where/, 'd/f0', ({ draft, file }) => (draft().editInode(file).root.rows = [[100, 100, 1]])],
  [/does not exist/, 'd/f0', ({ draft, file }) => draft().copyInode(file, undefined)],
  [/lacks a link/, 'd/f0', ({ draft, file }) => (draft().editInode(file).links = [])],
  [
    /lacks an entry/,
    'd',
    ({ draft }) =>
      Object.assign(draft().editInode(ROOT), { root: { height: 0, rows: [] }, size: 0, subdirectories: 0 }),
  ],
  [
    /inside itself/,
    '?/d/d',
    ({ draft, directory }) => (draft().editInode(directory).links = [[directory, 'd']]),
  ],
])('finds a record that contradicts another: %s', async (message, path, spoil) => {
  const context = await seeded();
  spoil(context);
  context.checkpoint('first');
  context.checkpoint('second');
  expect((await context.store.upkeep.check()).problems).toContainEqual({
    kind: 'index',
    message: expect.stringMatching(message),
    paths: [path],
    checkpoints: ['first', 'second'],
    live: true,
  });
});

test('reads each version and each byte once, however many checkpoints see it', async () => {
  const { store, file, write, checkpoint } = await seeded();
  for (let i = 1; i <= 500; i++) {
    write(file, i * 100);
    checkpoint(`c${i}`);
  }
  expect(await store.upkeep.check({ deep: true })).toMatchObject({
    ok: true,
    checked: { checkpoints: 501, inodeVersions: 302 + 500, bytes: 501 * 100 },
  });
});

test('finds nothing wrong while the workspace is written, checkpointed and rolled back', async () => {
  const box = await mounted();
  const workspace = await openWorkspace(box);
  await workspace.checkpoint({ name: 'start' });
  const writer = box.startPython(`
    import itertools
    held = create('held'); os.unlink('held'); print('writing')
    for i in itertools.count():
      os.pwrite(held, b'x' * 10, i * 20); os.ftruncate(held, i % 700 * 20)
      attempt(os.mkdir, f'd{i % 3}'); attempt(write, f'd{i % 3}/{i % 500}', b'y' * (i % 5000))
      attempt(os.rename, f'd{i % 3}/{i * 7 % 500}', f'd{i % 2}/{i * 3 % 500}')`);
  await writer.printed('writing');
  for (let round = 0; round < count('FSCK_ROUNDS', 3, 6); round++) {
    const switched = round % 3 === 2 ? workspace.rollback('start') : workspace.checkpoint();
    expect(await workspace.fsck({ deep: true })).toMatchObject({ problems: [], warnings: [] });
    await switched;
  }
  expect(writer.stderr).toBe('');
});
