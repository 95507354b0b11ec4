import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { HostDirectory } from '../../src/server/attach/host.js';
import { CLOCK_TICK_MS } from '../../src/server/attach/host-stat.js';
import { Importer } from '../../src/server/attach/importer.js';
import { ROOT, Store } from '../../src/store/index.js';
import { Live } from '../../src/vfs/live.js';
import { scratch } from '../support/index.js';
import { silentLog } from '../support/log.js';
import { EVERYTHING } from './support.js';

/** More names than a batch has, more bytes than it has room for, and among them all that is not read ahead. */
const MIXED = `
  for top in ['.', 'a', 'a/inner', 'b', 'c', 'd\\udcff']:
    os.makedirs(top + '/empty')
    for n in range(140):
      with open('%s/f%d\\udcfe' % (top, n), 'wb') as f: f.write(os.urandom(n))
    os.setxattr(top + '/f1\\udcfe', 'user.k', b'short')
    os.setxattr(top + '/f0\\udcfe', 'user.' + 'k' * 50, b'long')
    os.link('f2\\udcfe', top + '/twin')
    os.symlink('f3', top + '/link')
    os.mkfifo(top + '/fifo')
    with open(top + '/hole', 'wb') as f: f.seek(100000); f.write(b'end')
  os.mkdir('halving')
  for n in range(60):
    with open('halving/%d' % n, 'wb') as f: f.write(os.urandom(2 ** (n % 21)))`;

test('files that are read ahead of their turn are imported like all others, and known at the next mount', async () => {
  const box = scratch();
  await box.python(MIXED);
  const tree = await box.tree(box.dir, EVERYTHING);
  await box.mount();
  expect(await box.tree(box.dir, EVERYTHING)).toEqual(tree);
  expect(Number(await box.sh('stat -c %b b/hole'))).toBeLessThan(100);
  expect(await box.json('unmount')).toMatchObject({ updated: 0, bypassed: [] });
  expect(await box.json('mount')).toMatchObject({ checkpoint: null });
});

/** Imports into a store of its own, with the clock set so that no file is too new to be read ahead. */
async function importer() {
  const box = scratch();
  const store = await Store.open(join(box.tmp, 'store'), silentLog);
  const live = new Live(store, store.branches.main);
  const { now } = Date;
  vi.spyOn(Date, 'now').mockImplementation(() => now() + 100 * CLOCK_TICK_MS);
  onTestFinished(() => (vi.restoreAllMocks(), store.close()));
  const run = async (beforeChange = () => {}) => {
    await HostDirectory.within(box.dir, (top) => new Importer(live, { beforeChange }).run(top));
    const entries = live.head.entries(live.head.inode(ROOT));
    return entries.map(({ name, ino }) => `${name}: ${live.head.content(ino)}`).sort();
  };
  return { box, run };
}

test('a name that is listed twice, as when it is saved during the listing, is imported once', async () => {
  const { box, run } = await importer();
  await box.sh('printf 1 >a; printf 2 >b');
  vi.spyOn(fs, 'readdirSync').mockReturnValueOnce(['a', 'a', 'b'] as never);
  expect(await run()).toEqual(['a: 1', 'b: 2']);
});

test('a file that changes after it was read ahead is not taken for one that the store has', async () => {
  const { box, run } = await importer();
  await box.sh('for name in a deleted replaced written; do printf 1 >$name; done');
  const change = () =>
    execFileSync('sh', ['-c', 'sleep 0.02; printf 2 >written; printf 22 >t; mv t replaced; rm deleted'], {
      cwd: box.dir,
    });
  expect(await run(change)).toEqual(['a: 1', 'deleted: 1', 'replaced: 1', 'written: 1']);
  expect(await run()).toEqual(['a: 1', 'replaced: 22', 'written: 2']);
});
