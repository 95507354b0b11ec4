/** Decides what becomes of each path, by its class. Nothing here changes the store. */
import { posix } from 'node:path';
import { isDirectory, isFile, type View } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { tolerating } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import type { Classifier, PathClass } from '../classes.js';
import { sideOf } from '../diff/diff.js';
import { databaseOf } from '../locks.js';
import { isSame, type Merged, type Rules, type Run, sameBytes, takeBack } from './three-way.js';
import { livePathOf, type Revision, type Track, type Tracks, type Version } from './tracks.js';

/**
 * What happens to version control's directories. Under each rule, one that is missing comes back.
 * - `merge`: but no worktree's record does, since it names the fork's paths.
 * - `stays`: nothing else.
 * - `turn`: one that was removed and made again goes back whole, unless others have used the new one.
 * - `whole`: all go back whole, unless others have used any.
 */
export type VcsRule = 'merge' | 'stays' | 'turn' | 'whole';

export interface Outcome {
  track: Track;
  /** Where it is now, or where it would be. */
  path: ByteString;
  live: Version | undefined;
  wanted: Version | undefined;
  class: PathClass;
  /** `wanted` is then what force, or markers, make of it. */
  conflict?: Merged['conflict'];
  /** False if only its mtime goes back. */
  differs: boolean;
  contentDiffers: boolean;
}

export interface Outcomes {
  /** Those that change something. */
  all: Outcome[];
  /** Whether the changes to be taken back came to anything, outside version control. */
  hasEffect: boolean;
  /** The version control directories that they wrote in, and that do not go back. */
  repositories: ByteString[];
  /** Those that were to go back whole, and stay because others have used them. */
  usedRepositories: ByteString[];
}

const SQLITE_MAGIC = 'SQLite format 3\0';

export function isDatabase(view: View, path: ByteString): boolean {
  const ino = view.resolve(path);
  if (ino === undefined || !isFile(view.inode(ino))) return false;
  return (
    tolerating(['STORE_DAMAGED'], () => view.content(ino, SQLITE_MAGIC.length).toString('latin1')) ===
    SQLITE_MAGIC
  );
}

function isSelected({ before, after, author, hop: { filter } }: Revision, livePath: ByteString): boolean {
  return author !== 'other' && (filter?.selects(before?.path, after?.path, livePath) ?? true);
}

export function runsOf({ revisions }: Track, livePath: ByteString): Run[] {
  const runs: Run[] = [];
  let open: Run | undefined;
  let action: number | undefined;
  for (const revision of revisions) {
    const { before, after, author, hop } = revision;
    const isShared = author === 'shared';
    const keepsPlace = !!(before && after) && !(hop.filter?.takesMove(before.path, after.path) ?? true);
    if (!isSelected(revision, livePath)) open = undefined;
    else if (open?.isShared === isShared && open.keepsPlace === keepsPlace && action === hop.action)
      open.after = after;
    else runs.push((open = { before, after, isShared, keepsPlace }));
    action = hop.action;
  }
  return runs.filter(({ before, after }) => before ?? after);
}

export class Decider {
  readonly #outcomes = new Map<Track, Outcome>();
  readonly #runs = new Map<Track, Run[]>();
  #hasEffect = false;

  constructor(
    private readonly tracks: Tracks,
    private readonly live: View,
    private readonly classes: Classifier,
    private readonly markers: Rules['markers'],
  ) {}

  async decide(rule: VcsRule): Promise<Outcomes> {
    for (const track of this.tracks.changed) await this.#consider(track);
    await this.#keepDatabasesWhole();
    const vcs = await this.#decideVcs(rule);
    const all: Outcome[] = [];
    for (const outcome of this.#outcomes.values()) {
      const { live, wanted } = outcome;
      outcome.differs = !(await isSame(live, wanted));
      outcome.contentDiffers = outcome.differs && !(live && wanted && (await sameBytes(live, wanted)));
      // Of several actions, one may clash although all together change nothing.
      const clashes = outcome.conflict && outcome.track.revisions.some(({ hop }) => hop.action);
      if (
        outcome.differs ||
        clashes ||
        (outcome.class.kind === 'ignored' && !(await isSame(live, wanted, true)))
      )
        all.push(outcome);
    }
    return { all, hasEffect: this.#hasEffect || all.some((one) => one.class.kind === 'vcs'), ...vcs };
  }

  /** It stays as it is. A file counts as source if it is that at either end. */
  #outcomeOf(track: Track, first = track.last): Outcome {
    const { current } = track;
    const [path, isTree] = [livePathOf(this.live, track), isDirectory(track.last.inode)];
    const live = current && { ...sideOf(this.live, current.ino, current.link, path), parent: current.parent };
    const [now, then] = [path, first.path].map((at) => this.classes.classify(at, isTree)) as [
      PathClass,
      PathClass,
    ];
    return {
      track,
      path,
      live,
      wanted: live,
      differs: false,
      contentDiffers: false,
      class: now.kind === 'ignored' && then.kind === 'source' ? then : now,
    };
  }

  async #consider(track: Track): Promise<void> {
    await breathe();
    if (track.revisions.every(({ author }) => author === 'other')) return;
    const all = runsOf(track, livePathOf(this.live, track));
    if (all.length === 0) return;
    const outcome = this.#outcomeOf(track, all[0]!.before);
    const countsMtime = outcome.class.kind === 'ignored';
    const runs: Run[] = [];
    for (const run of all) {
      const differs = !(await isSame(run.before, run.after));
      const isRemade = outcome.class.kind === 'vcs' && run.before?.ino !== run.after?.ino;
      this.#hasEffect ||= differs && outcome.class.kind !== 'vcs';
      if (
        differs ||
        isRemade ||
        (countsMtime && !run.isShared && !(await isSame(run.before, run.after, true)))
      )
        runs.push(run);
    }
    if (runs.length === 0) return;
    this.#outcomes.set(track, outcome);
    this.#runs.set(track, runs);
    if (outcome.class.kind === 'vcs') return;
    const markers = countsMtime ? undefined : this.markers;
    const { version, conflict } = await takeBack(runs, outcome.live, { markers, countsMtime });
    Object.assign(outcome, { wanted: version, conflict });
  }

  /** Whether someone else has changed a track, which has no outcome if that is all that happened to it. */
  async #isUsedByOthers(track: Track): Promise<boolean> {
    const runs = this.#runs.get(track);
    if (runs?.some(({ isShared }) => isShared)) return true;
    if (!runs && track.revisions.every(({ author }) => author !== 'other')) return false;
    return !(await isSame(runs ? runs.at(-1)!.after : track.revisions[0]!.before, track.current));
  }

  /** A database under a log that was written for another state of it is corrupt. */
  async #keepDatabasesWhole(): Promise<void> {
    const logs = [...this.tracks.changed].filter(
      ({ last }) => databaseOf(last.path) !== last.path && !last.path.endsWith('-shm'),
    );
    const databases = new Set(
      logs
        .map((track) => databaseOf(livePathOf(this.live, track)))
        .filter((path) => isDatabase(this.live, path)),
    );
    for (const database of databases) {
      const isMember = (track: Track): boolean =>
        track.last.link[1].startsWith(posix.basename(database)) &&
        databaseOf(livePathOf(this.live, track)) === database;
      const members = [...this.tracks.changed].filter(isMember);
      let clashes = false;
      for (const track of members.filter(({ last }) => !last.path.endsWith('-shm')))
        clashes ||= await this.#isUsedByOthers(track);
      if (clashes && members.some((track) => this.#outcomes.has(track)))
        members.forEach((track) => this.#clash(track));
    }
  }

  #clash(track: Track): void {
    const outcome = this.#outcomes.get(track) ?? this.#outcomeOf(track);
    this.#outcomes.set(track, { ...outcome, wanted: track.revisions[0]!.before, conflict: 'open' });
  }

  /** The topmost directory that goes back as one, if this track lies in one. */
  #isInside(track: Track, isTop: (outcome: Outcome) => boolean): boolean {
    for (
      let at: Track | undefined = track, depth = track.last.path.length;
      at?.last && depth-- > 0;
      at = at.last.parent
    ) {
      const outcome = this.#outcomes.get(at);
      if (outcome && isTop(outcome)) return true;
    }
    return false;
  }

  async #usedAmong(roots: Set<ByteString>): Promise<Set<ByteString>> {
    const used = new Set<ByteString>();
    for (const track of roots.size > 0 ? this.tracks.changed : []) {
      // Git rewrites its index whenever it looks at the files.
      if (isDirectory(track.last.inode) || track.last.link[1] === 'index') continue;
      const found = this.classes.classify(livePathOf(this.live, track), false);
      if (
        found.kind === 'vcs' &&
        !found.isLock &&
        roots.has(found.root) &&
        (await this.#isUsedByOthers(track))
      )
        used.add(found.root);
      await breathe();
    }
    return used;
  }

  async #decideVcs(rule: VcsRule): Promise<Pick<Outcomes, 'repositories' | 'usedRepositories'>> {
    const own = [...this.#outcomes.values()].flatMap((outcome) =>
      outcome.class.kind === 'vcs' ? { outcome, ...outcome.class } : [],
    );
    const before = ({ track }: Outcome): Version | undefined => this.#runs.get(track)![0]!.before;
    const isRemade = ({ outcome, root }: (typeof own)[number]): boolean =>
      outcome.path === root &&
      !!outcome.live &&
      !!before(outcome) &&
      isDirectory(outcome.live.inode) &&
      before(outcome)!.ino !== this.#runs.get(outcome.track)!.at(-1)!.after?.ino;
    const whole = new Set(
      own.filter((one) => rule === 'whole' || (rule === 'turn' && isRemade(one))).map(({ root }) => root),
    );
    const used = await this.#usedAmong(whole);
    const goesWhole = (root: ByteString): boolean =>
      whole.has(root) && (rule === 'whole' ? used.size === 0 : !used.has(root));
    const isMissing = ({ live, path, class: found }: Outcome): boolean =>
      !live &&
      found.kind === 'vcs' &&
      (path === found.root || (path === found.record && rule !== 'merge')) &&
      this.live.resolve(path) === undefined;
    const [repositories, back] = [new Set<ByteString>(), new Set<ByteString>()];
    for (const { outcome, root, isLock } of own) {
      const goesBack = !isLock && (goesWhole(root) || this.#isInside(outcome.track, isMissing));
      if (goesBack) outcome.wanted = before(outcome);
      if (goesBack && outcome.path === root) back.add(root);
      else if (!goesBack && !isLock) repositories.add(root);
    }
    return {
      repositories: [...repositories].filter(
        (root) => !back.has(root) && this.live.resolve(root) !== undefined,
      ),
      usedRepositories: [...whole].filter((root) => !goesWhole(root)),
    };
  }
}
