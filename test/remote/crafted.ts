/** Writes trees to a test's own remote without a workspace, so they can be huge, or what no push would write. */
import { constants } from 'node:fs';
import { join } from 'node:path';
import { DirectoryBackend } from '../../src/remote/directory.js';
import type { Entry } from '../../src/remote/entries.js';
import { Repository } from '../../src/remote/repository.js';
import { Upload } from '../../src/remote/upload.js';
import { Vault } from '../../src/remote/vault.js';
import type { Sandbox } from '../support/index.js';

const { S_IFDIR, S_IFREG } = constants;
const BLANK = { uid: 0, gid: 0, rdev: 0, size: 0, mtime: [0, 0], btime: [0, 0], target: '', xattrs: [] };

export const entry = (name: string, fields: Partial<Entry> = {}) =>
  ({ ...BLANK, name, mode: S_IFREG | 0o644, group: '', content: [], ...fields }) as Entry;

export async function crafting(box: Sandbox) {
  const unlocking = { url: box.env.R!, password: box.env.EPOCHFS_PASSWORD, keys: {}, creates: true };
  const vault = new Vault(new DirectoryBackend(unlocking.url), unlocking, join(box.root, 'cache'));
  await vault.unlock();
  const upload = new Upload(new Repository(vault, { id: 'a', name: 'other' }));
  const directory = (name: string, entries: Entry[]) =>
    entry(name, { mode: S_IFDIR | 0o755, content: upload.trees.write(entries) });
  const file = (name: string, text: string, fields: Partial<Entry> = {}) => {
    const made = entry(name, { size: text.length, ...fields });
    upload.writer.cut('data', Buffer.from(text), 0, made.content);
    return made;
  };
  /** `parents` and `head` are places in the list of trees. */
  const publish = (
    trees: Record<string, Entry[]>,
    head: number,
    parents: Record<string, number> = {},
    kind: 'named' | 'automatic' = 'named',
  ) => {
    const idOf = (n: number) => n.toString(16).padStart(32, '0');
    const checkpoints = Object.entries(trees).map(([name, entries], n) => ({
      ...{
        name,
        id: idOf(n),
        parent: name in parents ? idOf(parents[name]) : null,
        revision: 0,
        createdAt: n,
      },
      ...{ kind, pinned: false, machine: 'other', message: '\x1b[2Jplain', metadata: null },
      notes: [],
      tree: upload.trees.writeRoot(directory('', entries)),
    }));
    return upload.publish({ time: 0, head: idOf(head), checkpoints, forgotten: [] }, []);
  };
  return { directory, file, publish };
}
