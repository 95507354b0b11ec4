/**
 * Invalidating a cache raises no inotify event; only a system call does. So after a rollback a helper goes
 * through the motions of removing, creating and touching what changed, and `pretence.ts` answers it.
 */
import { constants } from 'node:fs';
import { CONTROL_NAME } from '../../api/names.js';
import type { Ino } from '../../store/index.js';
import { compareBytes, directoryOf } from '../../system/bytes.js';
import type { MountEntry } from '../../system/mounts.js';
import { ECHO_TAG } from '../../system/tags.js';
import { inChunks, Queue } from '../../system/tasks.js';
import { CHECKPOINTS_NAME, CONTROL, spareName } from '../../vfs/control.js';
import type { Live } from '../../vfs/live.js';
import type { Echo, NodeLink } from '../../vfs/types.js';
import { callInHelper, CALLS_PER_HELPER, type HelperCall } from '../helper.js';
import { Pretence } from './pretence.js';
import { watchedInodes } from '../../system/watchers.js';

/** Raising this many events costs about as much as finding out who watches. */
const FEW_ECHOES = 1000;

function isOfDirectory({ type }: Echo): boolean {
  return type === constants.S_IFDIR;
}

/** Nobody watches the control directory, so a file is touched there, or moved from there, with no stray event. */
function motionFor(echo: Echo): HelperCall {
  const { kind, path, type, ino } = echo;
  if (kind === 'changed') return ['touch', path];
  if (kind === 'added') return ['create', path, String(type)];
  if (kind === 'moved') return ['moveHere', path, `${CONTROL_NAME}/${CHECKPOINTS_NAME}/${spareName(ino)}`];
  if (kind === 'removed') return [isOfDirectory(echo) ? 'rmdir' : 'unlink', path];
  return isOfDirectory(echo) ? ['lookUp', path] : ['touch', `${CONTROL_NAME}/${spareName(ino)}`];
}

/** Where the motion is refused, as in a directory that may not be written, a touch still makes watchers look. */
function secondWay(echo: Echo): Echo[] {
  if (echo.kind === 'removed') return [{ ...echo, kind: 'changed', path: directoryOf(echo.path) || '.' }];
  if (echo.kind === 'moved') return [{ ...echo, kind: 'added' }];
  return echo.kind === 'added' ? [{ ...echo, kind: 'changed' }] : [];
}

function spareLinkOf(echo: Echo): NodeLink {
  return isOfDirectory(echo) ? echo.link : [CONTROL, echo.link[1]];
}

export class Echoer {
  readonly pretence = new Pretence();
  readonly #queue = new Queue();
  /** Rises to end the deliveries that are under way. */
  #quietings = 0;

  /** `dropNames` makes the kernel forget those names. */
  constructor(
    private readonly mount: MountEntry,
    private readonly live: Live,
    private readonly dropNames: (links: NodeLink[]) => Promise<unknown>,
  ) {}

  /**
   * The kernel does not say whether an inode is watched, and `/proc` hides some processes. So no event is
   * ever left out, but of many, only those that are known to have a watcher are waited for.
   */
  async echo(echoes: Echo[]): Promise<void> {
    const quietings = this.#quietings;
    this.live.echoing++;
    const [awaited, rest] = echoes.length > FEW_ECHOES ? await this.#split(echoes) : [echoes, []];
    await this.#deliver(awaited, quietings);
    void this.#deliver(rest, quietings).then(() => this.live.echoing--);
  }

  /** Drops what is waiting, and resolves when the helper has left the mount. */
  quiet(): Promise<void> {
    this.#quietings++;
    return this.helperLeft();
  }

  /** Resolves when the helper that runs now has ended. */
  helperLeft(): Promise<void> {
    return this.#queue.run(() => {});
  }

  async #split(echoes: Echo[]): Promise<[watched: Echo[], others: Echo[]]> {
    const watched = await watchedInodes(this.mount).catch(() => new Set<Ino>());
    const isWatched = ({ kind, ino, link }: Echo): boolean =>
      kind === 'vanished' || watched.has(ino) || watched.has(link[0]);
    return [echoes.filter(isWatched), echoes.filter((echo) => !isWatched(echo))];
  }

  /** As with real changes, a watch ends before another inode gets its name, and a directory comes before its files. */
  async #deliver(echoes: Echo[], quietings: number): Promise<void> {
    const sorted = echoes.toSorted((a, b) => compareBytes(a.path, b.path));
    const goes = ({ kind }: Echo): boolean => kind === 'removed' || kind === 'vanished';
    try {
      for (const phase of [sorted.filter(goes), sorted.filter((echo) => !goes(echo))]) {
        for (const chunk of inChunks(phase, CALLS_PER_HELPER))
          await this.#queue.run(() => (quietings === this.#quietings ? this.#raise(chunk) : undefined));
      }
    } catch (err) {
      if (quietings === this.#quietings)
        this.live.store.log.warn({ err }, 'cannot tell file watchers of a change');
    }
  }

  /** A watch on an inode with no link ends, with IN_DELETE_SELF, when the kernel drops its last name. */
  async #raise(echoes: Echo[]): Promise<void> {
    const attempt = (): Promise<Int32Array> =>
      this.pretence.during(echoes, () => callInHelper(this.mount, echoes.map(motionFor), ECHO_TAG));
    // A motion can be repeated, so a helper that dies is followed by one more.
    const results = await attempt().catch(attempt);
    const vanished = echoes.filter(({ kind }) => kind === 'vanished');
    if (vanished.length > 0) await this.dropNames(vanished.map(spareLinkOf));
    const again = echoes.filter((_, at) => results[at]! < 0).flatMap(secondWay);
    if (again.length > 0) await this.#raise(again);
  }
}
