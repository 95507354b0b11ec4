/** Whoever has the password can write anything to a remote. These tests write to their own what no push would. */
import { constants } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DirectoryBackend } from '../../src/remote/directory.js';
import type { Entry } from '../../src/remote/entries.js';
import { Repository } from '../../src/remote/repository.js';
import { Upload } from '../../src/remote/upload.js';
import { Vault } from '../../src/remote/vault.js';
import { inDirectory, machine } from './machine.js';

const { S_IFDIR, S_IFLNK, S_IFREG } = constants;
const BLANK = { uid: 0, gid: 0, rdev: 0, size: 0, mtime: [0, 0], btime: [0, 0], target: '', xattrs: [] };
const entry = (name: string, fields: Partial<Entry> = {}) =>
  ({ ...BLANK, name, mode: S_IFREG | 0o644, group: '', content: [], ...fields }) as Entry;

test('nothing in a remote leads outside the clone, and a bad checkpoint stops no other', async () => {
  const box = machine(inDirectory());
  const [url, password] = [box.env.R!, box.env.EPOCHFS_PASSWORD];
  const vault = new Vault(
    new DirectoryBackend(url),
    { url, password, keys: {}, creates: true },
    join(box.root, 'cache'),
  );
  await vault.unlock();
  const upload = new Upload(new Repository(vault, { id: 'a', name: 'other' }));
  const directory = (name: string, entries: Entry[]) =>
    entry(name, { mode: S_IFDIR | 0o755, content: upload.trees.write(entries) });
  const link = entry('out', { mode: S_IFLNK | 0o777, target: box.tmp });
  const trees = {
    dots: [directory('..', [entry('escaped')])],
    slash: [entry('../t/escaped')],
    twice: [link, directory('out', [entry('escaped')])],
    control: [directory('.epochfs', [])],
    link: [link],
    fine: [directory('out', [entry('inside')])],
  };
  const checkpoints = Object.entries(trees).map(([name, entries], n) => ({
    ...{
      name,
      id: String(n).repeat(32),
      parent: name === 'fine' ? '4'.repeat(32) : null,
      revision: 0,
      createdAt: n,
    },
    ...{
      kind: 'named' as const,
      pinned: false,
      machine: 'other',
      message: '\x1b[2Jplain',
      metadata: null,
      notes: [],
    },
    tree: upload.trees.writeRoot(directory('', entries)),
  }));
  expect(await upload.publish({ time: 0, head: checkpoints[4].id, checkpoints, forgotten: [] }, [])).toBe(
    true,
  );

  const { code, stderr } = await box.epochfs('clone', url, box.dir);
  expect([code, stderr.match(/\w+(?= was left out)/g)]).toEqual([0, ['dots', 'slash', 'twice', 'control']]);
  expect(await box.sh('epochfs log; epochfs remote show')).not.toContain('\x1b');
  await box.unmount();
  await box.mount();
  await box.sh('rb fine');
  await box.unmount();
  expect(await box.sh('find "$T" "$W" -mindepth 1 -printf "%P\\n"')).toBe('out\nout/inside\n');
});
