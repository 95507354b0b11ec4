/** What epochfs changes in a fork so that it keeps to itself. No merge carries any of it. */
import type { Checkpoint } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import type { Live } from '../../vfs/live.js';
import { checkpointNow } from '../checkpoint.js';
import { hasUnsavedWork } from '../refs.js';
import { dropInheritedLocks } from '../vcs/stale-locks.js';
import { hide } from './hide.js';
import { install, outsideRepositories } from './own-repositories.js';

const FORK_START = 'fork-start';

/** Whether it differs from the checkpoint above it only by a fork's set-up. */
export function isForkStart({ kind, name }: Checkpoint): boolean {
  return kind === 'safety' && name.startsWith(`${FORK_START}-`);
}

/** Before each mount. It can be repeated after a crash. `roots` are the fork's path and those of its origins. */
export async function setUp(live: Live, roots: ByteString[]): Promise<void> {
  const { store, branch } = live;
  const repositories = await outsideRepositories(live, roots);
  const { hiding = [], floor, setUp: earlier = [], base, throwaway } = branch.fork!;
  const isNeeded = hiding.length + repositories.length > 0;
  if (isNeeded && hiding.length === 0 && !throwaway && hasUnsavedWork(store, branch))
    checkpointNow(store, branch, {
      prefix: 'pre-mount',
      kind: 'safety',
      message: 'Before the fork was set up',
    });
  const before = hiding.length > 0 || !isNeeded ? base : store.branches.freeze(branch);
  hide(live, hiding);
  for (const repository of repositories) install(live, repository);
  dropInheritedLocks(live);
  if (!isNeeded || throwaway) return;
  const message = 'The fork, as it was set up';
  const { epoch: after } = checkpointNow(store, branch, { prefix: FORK_START, kind: 'safety', message });
  store.branches.setUpFork(branch, {
    setUp: [{ before, after }, ...earlier],
    floor: hiding.length > 0 ? after : floor,
  });
  await store.sync();
}

/** After a rollback to a state from before the set-up. */
export async function setUpAgain(live: Live, roots: ByteString[]): Promise<void> {
  for (const repository of await outsideRepositories(live, roots)) {
    const link = live.head.find(repository.ino)?.links[0];
    if (!link) continue;
    install(live, repository);
    live.forget(repository.ino);
    await live.caches.invalidate([{ link, moved: false }], [], [link[0]]);
  }
}
