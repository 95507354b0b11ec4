/** The repair that an open store takes: accepting what recovery lost. */
import { constants } from 'node:fs';
import { breathe } from '../../system/tasks.js';
import type { Engine } from '../engine.js';
import { Edit } from '../journal/edit.js';
import { type BranchRecord, type Ino, isDirectory, ROOT } from '../types.js';
import { ifReadable } from './reading.js';

const LOST_AND_FOUND = 'lost+found';

function lostAndFound(engine: Engine, branch: BranchRecord): Ino | undefined {
  const head = engine.treeAt(branch.head);
  const root = head.inode(ROOT);
  const present = head.child(root, LOST_AND_FOUND);
  if (present !== undefined) return isDirectory(head.inode(present)) ? present : undefined;
  const [ino, mode] = [engine.state.counters.nextIno, constants.S_IFDIR | 0o700];
  engine.edit(
    branch,
    new Edit().create(ino, ROOT, LOST_AND_FOUND, { mode, uid: root.uid, gid: root.gid, rdev: 0, target: '' }),
  );
  return ino;
}

/** Gives a name to each file whose directory was lost, and returns how many there were. */
async function nameOrphans(engine: Engine, branch: BranchRecord): Promise<number> {
  let named = 0;
  for await (const inos of engine.state.inodes.ids()) {
    for (const ino of inos) {
      const orphaned =
        ino !== ROOT && ifReadable(() => engine.treeAt(branch.head).find(ino))?.links.length === 0;
      const directory = orphaned ? lostAndFound(engine, branch) : undefined;
      if (directory) engine.edit(branch, new Edit().link(ino, directory, `#${ino}`));
      if (directory) named++;
      await breathe();
    }
  }
  return named;
}

/** Lets the files that lost a change be read as they are without it. Returns what it did. */
export async function acceptLosses(engine: Engine): Promise<string[]> {
  const done: string[] = [];
  const losses = [...engine.state.losses.keys()];
  if (losses.length === 0) return done;
  for (const branch of engine.state.branches.values()) {
    const named = await nameOrphans(engine, branch);
    if (named > 0) done.push(`put the files whose directory was lost in ${LOST_AND_FOUND} (${named})`);
  }
  for (const key of losses) engine.state.forgetLoss(key);
  await engine.flusher.flush();
  return done;
}
