import {
  type Checkpoint,
  hasLink,
  type Ino,
  isFile,
  type Link,
  linksMissingFrom,
  type Reader,
  type Undone,
  type View,
} from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { BACKGROUND, breathe, type Requester } from '../../system/tasks.js';
import type { Live } from '../../vfs/live.js';
import { keepState, safeguard } from '../checkpoint.js';
import { Classifier } from '../classes.js';
import { sameContent } from '../diff/content.js';
import { prepareCarry } from '../exclusions/carry.js';
import { Excluded } from '../exclusions/excluded.js';
import { unsentIn } from '../exclusions/unsent.js';
import { lockedAmong, lockedError, type LockHolder, mayBeLocked } from '../locks.js';
import { requireWhole } from '../moments/resolve.js';
import { differs, settle } from './settle.js';

export interface Switched {
  /** The checkpoint that holds the state that was left, and whether it was taken for that. */
  previous: Checkpoint;
  saved: boolean;
  /** The inodes that differ. */
  changed: Ino[];
}

/** The live paths at which a file comes, goes or is another version, each with that file and its name. */
async function filesAtStake(inos: Set<Ino>, now: View, then: View): Promise<[ByteString, Ino, Link][]> {
  const files: [ByteString, Ino, Link][] = [];
  for (const ino of inos) {
    await breathe();
    const [present, earlier] = [now.find(ino), then.find(ino)];
    if (!differs(present, earlier) || !isFile((present ?? earlier)!)) continue;
    const links = present?.links ?? [];
    const coming = linksMissingFrom(links, earlier?.links ?? []).filter(([directory]) => now.find(directory));
    for (const link of [...links, ...coming]) files.push([now.pathOfLink(link), ino, link]);
  }
  return files;
}

/** A file that cannot be read, or that goes meanwhile, counts as changed. */
async function staysAsItIs(now: View, then: View, ino: Ino, link: Link): Promise<boolean> {
  if (!hasLink(now.find(ino), link) || !hasLink(then.find(ino), link)) return false;
  return sameContent({ view: now, ino }, { view: then, ino }).catch(() => false);
}

/** The locked files that a rollback would bring, take away or give other bytes. Only locked ones are read. */
export async function lockedAgainst(
  live: Live,
  reader: Reader,
  target: Checkpoint,
): Promise<Map<ByteString, LockHolder>> {
  const [now, then] = [reader.view(live.branch.head), reader.view(target.epoch)];
  const inos = await reader.changedBetween(now.epoch, then.epoch);
  const excluded = unsentIn(reader, target) ?? Excluded.of(reader);
  const files = ((await mayBeLocked(live, inos.size)) ? await filesAtStake(inos, now, then) : []).filter(
    ([path, ino]) => !excluded?.covers(path, false) && !then.find(ino)?.dropped,
  );
  const locked = await lockedAmong(
    live,
    files.map(([path]) => path),
  );
  const changing = new Map<ByteString, LockHolder>();
  for (const [path, ino, link] of files.filter(([path]) => locked.has(path))) {
    if (!(await staysAsItIs(now, then, ino, link))) changing.set(path, locked.get(path)!);
  }
  return changing;
}

/** Both at once, since each mostly waits. If anything was written meanwhile, mapped pages included, it asks again. */
async function flushAndCheckLocks(live: Live, target: Checkpoint, requester: Requester): Promise<void> {
  const { store, branch, caches } = live;
  const ask = (): Promise<Map<ByteString, LockHolder>> =>
    store.withReader((reader) => lockedAgainst(live, reader, target), requester);
  let written = false;
  const stop = store.observe(
    (event) => void (written ||= event.type === 'edit' && event.branch === branch.id),
  );
  const [, first] = await Promise.all([caches.flushMappedPages(), ask()]).finally(stop);
  const locked = written ? await ask() : first;
  if (locked.size > 0) throw lockedError(locked);
}

/** Settling tells sources from outputs, and cannot start again. So this meets any data that it would lack, before the switch. */
async function readRules({ store, branch, root }: Live, reader: Reader, target: Checkpoint): Promise<void> {
  if (store.absent.bytes === 0) return;
  const then = reader.view(target.epoch);
  const classes = new Classifier([then], root);
  for (const ino of await reader.changedBetween(branch.head, target.epoch)) {
    if (then.find(ino)) classes.classify(then.pathOf(ino), false);
    await breathe();
  }
}

/**
 * One journal record saves any unsaved work and switches the epoch, so a crash leaves all of it or none.
 * `redone` names the entry of the redo list that this reverses. Without `force`, a locked file stops it.
 */
export async function rollBack(
  live: Live,
  target: Checkpoint,
  touch: boolean,
  redone?: Undone,
  force = false,
  requester = BACKGROUND,
): Promise<Switched> {
  const { store, branch } = live;
  await settle(live);
  const { epoch, save } = await store.withReader(async (reader) => {
    const unsent = unsentIn(reader, target);
    const leavesPaths = unsent !== undefined || store.exclusions.all.length > 0;
    if (leavesPaths) await readRules(live, reader, target);
    const carry = await prepareCarry(live, reader, reader.pin(target.epoch), { unsent });
    await (force ? live.caches.flushMappedPages() : flushAndCheckLocks(live, target, requester));
    requester.commit();
    requireWhole(store, target);
    const carried = carry();
    keepState(store, target);
    const left = safeguard(store, branch, 'pre-rollback', `Before the rollback to ${target.name}`);
    const undone =
      redone || left.epoch === target.epoch ? [] : [{ state: left.epoch, target: target.epoch, scope: null }];
    store.branches.rollBack(branch, target.epoch, {
      save: left.save,
      // An excluded output stays as new as it is, and must not pass for built from older sources.
      touch: touch || (leavesPaths && 'sources'),
      redone: redone && [redone],
      undone,
      carried,
    });
    return left;
  }, requester);
  const previous = store.checkpoints.at(epoch)!;
  const [changed] = await Promise.all([settle(live), store.sync()]);
  return { previous, saved: save !== undefined, changed };
}
