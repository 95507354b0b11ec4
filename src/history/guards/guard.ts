/** Refuses a session's changes to protected paths, as they reach the filesystem. */
import {
  type Edit,
  type Ino,
  isDirectory,
  type Link,
  NO_EPOCH,
  NO_INO,
  type Refusal,
  ROOT,
  type Session,
  type Store,
  type Touch,
} from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { FsError, tolerating } from '../../system/errors.js';
import { mappersOf } from '../../system/mappers.js';
import { epochfsMountAt } from '../../system/mounts.js';
import { isSessionTag, type Tag, tagOf } from '../../system/tags.js';
import type { Live } from '../../vfs/live.js';
import type { Guard } from '../../vfs/types.js';
import { Protection } from './protection.js';

/** A program that tries again and again must not fill the history. */
const RECORDED_PER_TURN = 50;
const RECORDED_PATH_BYTES = 1000;

function actionOf(touches: Touch[]): Refusal['action'] {
  const has = (wanted: Touch['kind']): boolean => touches.some(({ kind }) => kind === wanted);
  if (has('unlink')) return has('link') ? 'move' : 'remove';
  return has('create') ? 'create' : has('link') ? 'link' : has('content') ? 'write' : 'change';
}

/** A full disk must not turn the refusal into another error. */
export function recordRefusal(
  { sessions }: Store,
  session: Session | undefined,
  action: Refusal['action'],
  whole: ByteString,
): void {
  if (!session) return;
  const [turn, path] = [session.turns, whole.slice(0, RECORDED_PATH_BYTES)];
  const earlier = session.refusals?.filter((refusal) => refusal.turn === turn) ?? [];
  const isKnown = earlier.some((refusal) => refusal.action === action && refusal.path === path);
  if (!isKnown && earlier.length < RECORDED_PER_TURN)
    tolerating(['ENOSPC', 'NO_SPACE'], () => sessions.addRefusal(session, { turn, action, path }));
}

export class RuleGuard implements Guard {
  /** The inode that was last found to be free. A file is written, dated and given its mode in a row. */
  #free = { ino: NO_INO, epoch: NO_EPOCH, protection: undefined as Protection | undefined };

  constructor(
    private readonly live: Live,
    private readonly root: string,
  ) {}

  check(edit: Edit, tag: Tag): void {
    const { store, branch } = this.live;
    const session = store.sessions.tagged(tag);
    const protection = isSessionTag(tag) ? Protection.of(store, session) : undefined;
    if (!protection) return void (this.#free.ino = NO_INO);
    const touches = edit.touches();
    const free = this.#free.protection === protection && this.#free.epoch === branch.head && this.#free.ino;
    if (touches.every((touch) => touch.ino === free && !('link' in touch))) return;
    const made = touches[0]!.kind === 'create' ? touches[0]! : undefined;
    for (const touch of made ? [made] : touches) {
      const path = this.#barred(protection, touch);
      if (path === undefined) continue;
      recordRefusal(store, session, actionOf(touches), path);
      throw new FsError('EACCES');
    }
    // A removal is checked by the one name alone, and the file may have a protected one too.
    const ino = touches[0]!.kind === 'unlink' ? NO_INO : touches[0]!.ino;
    this.#free = { ino, epoch: branch.head, protection };
  }

  checkMapped(ino: Ino): Promise<void> | undefined {
    const { store } = this.live;
    const restricted = store.sessions.all().filter(({ rules }) => rules?.length);
    const isGuarded = [undefined, ...restricted].some((one) => this.#barredFor(one, ino) !== undefined);
    return isGuarded ? this.#checkMappers(ino) : undefined;
  }

  /** The kernel does not say who stored to a page. If anyone who may have done so may change the file, it is written. */
  async #checkMappers(ino: Ino): Promise<void> {
    const { store } = this.live;
    const mount = epochfsMountAt(this.root);
    const suspects = (mount ? await mappersOf(mount, ino) : []).map(tagOf).map((tag) => {
      const session = store.sessions.tagged(tag);
      return { session, path: isSessionTag(tag) ? this.#barredFor(session, ino) : undefined };
    });
    if (suspects.length === 0 || suspects.some(({ path }) => path === undefined)) return;
    for (const { session, path } of suspects) recordRefusal(store, session, 'write', path!);
    throw new FsError('EACCES');
  }

  #barredFor(session: Session | undefined, ino: Ino): ByteString | undefined {
    const protection = Protection.of(this.live.store, session);
    return protection && this.#barred(protection, { kind: 'content', ino });
  }

  /** The protected path that stands in the way, if one does. */
  #barred(protection: Protection, touch: Touch): ByteString | undefined {
    const { head } = this.live;
    const covered = (link: Link, isTree: boolean): ByteString | undefined => {
      const path = head.pathOfLink(link);
      return protection.covers(path, isTree) ? path : undefined;
    };
    if (touch.kind === 'create')
      return touch.link[0] === NO_INO ? undefined : covered(touch.link, isDirectory(touch));
    if (touch.ino === ROOT) return protection.covers('', true) ? '.' : undefined;
    const inode = head.find(touch.ino);
    const isTree = inode !== undefined && isDirectory(inode);
    const links = [
      ...(touch.kind === 'unlink' ? [] : (inode?.links ?? [])),
      ...('link' in touch ? [touch.link] : []),
    ];
    const own = links.map((link) => covered(link, isTree)).find((path) => path !== undefined);
    if (own !== undefined || !isTree || !('link' in touch)) return own;
    return protection.firstBelow(head, touch.ino, head.pathOfLink(touch.link)) ?? undefined;
  }
}
