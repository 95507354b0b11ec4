/** Takes back what a step did to the refs of one repository and its linked worktrees. */
import { type ByteString, directoryOf } from '../../../system/bytes.js';
import type { GitDirectory } from '../git-directory.js';
import { isRefName, type LogEntry, type Ref, type RefUpdate, REMOTE_REF, STASH } from '../refs/store.js';
import type { Findings } from './findings.js';
import { type Move, Moves } from './moves.js';
import type { Place } from './places.js';
import { formerLog, keepsLog, logEntry } from './reflogs.js';
import { stashMoves, stashWithout } from './stash.js';

type RefMove = Move<Ref | undefined>;

/** Git leaves these behind even when it has changed nothing. They go back with the rest, unless others have moved them. */
const COMPANIONS = ['ORIG_HEAD', 'AUTO_MERGE', 'REBASE_HEAD', 'BISECT_EXPECTED_REV'];

function movesIn({ passages }: Place): Moves<Ref | undefined> {
  const moves = new Moves<Ref | undefined>((ref) => ref?.value);
  for (const passage of passages) {
    const { before, after } = passage;
    // A repository that the step made keeps its HEAD, or git would no longer know it.
    const names = before
      ? after.refs.namesSince(before.refs)
      : after.refs.names().filter((name) => name !== 'HEAD');
    for (const name of new Set(names)) {
      if (!isRefName(name) || REMOTE_REF.test(name)) continue;
      const authorOf = (): ReturnType<typeof passage.authorOf> => passage.authorOf(after.refs.filesOf(name));
      moves.add(name, before?.refs.get(name), after.refs.get(name), before, authorOf);
    }
  }
  return moves;
}

/** Tells whether a new ref would be above or below one of `names`, which git does not allow. */
function obstructedBy(names: ByteString[]): (name: ByteString) => boolean {
  const above = (name: ByteString): ByteString[] => (name === '' ? [] : [name, ...above(directoryOf(name))]);
  const [refs, taken] = [new Set(names), new Set(names.flatMap(above))];
  return (name) => taken.has(name) || above(name).some((other) => refs.has(other));
}

/** Whether HEAD had no commit yet at the start of some stretch. */
function wasUnborn({ kind, passages }: Place): boolean {
  return passages.some(({ before }) => (before ? before.resolve('HEAD') === undefined : kind !== 'worktree'));
}

export class RefPlan {
  /** By the path of the git directory, and then by name. */
  readonly #updates = new Map<ByteString, Map<ByteString, RefUpdate>>();
  /** The commits of the branches and stash entries that go, with what each was. */
  readonly #dropped = new Map<string, ByteString>();

  constructor(
    private readonly places: Place[],
    private readonly findings: Findings,
  ) {
    for (const place of places) this.#plan(place);
    for (const place of places) this.#requireBranch(place);
  }

  movesHead({ live }: Place): boolean {
    if (this.#updatesOf(live).has('HEAD')) return true;
    return this.#updatesOf(live.main).size > 0 && this.#resolve(live, 'HEAD') !== live.resolve('HEAD');
  }

  write(): void {
    const all = this.places.map((place) => [place, this.#withLogs(place)] as const);
    for (const [place, updates] of all.filter(([, updates]) => updates.length > 0)) {
      this.findings.needsLocks(
        place,
        updates.flatMap(({ name }) => place.live.refs.locksOf(name)),
      );
      this.findings.write(place, place.live.refs.writesFor(updates));
    }
  }

  #plan(place: Place): void {
    const moves = movesIn(place);
    const all = moves.all();
    const wanted = [...all].filter(([name, move]) => this.#decide(place, name, move, moves));
    const isNew = ([name, { before }]: [ByteString, RefMove]): boolean =>
      !!before && !place.live.refs.get(name);
    const deleted = new Set(wanted.flatMap(([name, { before }]) => (before ? [] : name)));
    const isObstructed = obstructedBy(
      wanted.some(isNew) ? place.live.refs.names().filter((name) => !deleted.has(name)) : [],
    );
    for (const [name, move] of wanted) {
      if (isNew([name, move]) && isObstructed(name))
        this.findings.stuck(place.nameOf(name), 'another ref is in its way');
      else this.#update(place.live, name, move);
    }
    if (place.kind !== 'worktree') this.#planStash(place);
  }

  /** Says whether the ref is to go back. */
  #decide(place: Place, name: ByteString, move: RefMove, moves: Moves<Ref | undefined>): boolean {
    const { live } = place;
    const [now, id] = [live.refs.get(name), move.before?.value];
    const isCompanion = COMPANIONS.includes(name);
    if (!isCompanion) this.findings.changed(place.nameOf(name));
    if (moves.same(move.before, now)) return false;
    const isPruned =
      id !== undefined && !id.startsWith('ref: ') && live.objects.hasLost(id, move.source!.objects);
    const clashes = moves.clashes(move, now);
    if (isCompanion) return !isPruned && !clashes;
    if (isPruned) this.findings.lost(place, place.nameOf(name), 'commit');
    else if (clashes) this.findings.conflict(place.nameOf(name));
    return !isPruned;
  }

  #update(live: GitDirectory, name: ByteString, { before, source }: RefMove): void {
    const id = live.resolve(name);
    if (!before && id && name.startsWith('refs/heads/')) this.#dropped.set(id, name);
    const log = before && !live.refs.get(name) ? formerLog(source!, live, name) : undefined;
    this.#updatesOf(live).set(name, { name, ref: before ?? null, log, logged: [] });
  }

  /** Only the step's own entries come and go, even by force. */
  #planStash(place: Place): void {
    const [{ live }, moves, label] = [place, stashMoves(place.passages), place.nameOf(STASH)];
    if (moves.size === 0) return;
    this.findings.changed(label);
    for (const [key, { before, source, isShared }] of moves) {
      const isPruned = before && live.objects.hasLost(before.to, source!.objects);
      if (isPruned) this.findings.lost(place, label, 'commit');
      else if (isShared) this.findings.conflict(label);
      if (isPruned) moves.delete(key);
    }
    this.findings.entriesGoBack(label, moves.size > 0);
    const [log, now] = [stashWithout(moves, live), live.refs.log(STASH) ?? []];
    for (const { to } of now) if (!log.some((entry) => entry.to === to)) this.#dropped.set(to, STASH);
    const updates = this.#updatesOf(live);
    const ref = log.length > 0 ? { value: log.at(-1)!.to } : updates.get(STASH)?.ref;
    const isAlready =
      ref?.value === live.refs.get(STASH)?.value && JSON.stringify(log) === JSON.stringify(now);
    if (ref === undefined || isAlready) updates.delete(STASH);
    else updates.set(STASH, { name: STASH, ref, log, logged: [] });
  }

  /** Others may have deleted the branch that HEAD returns to, or checked out one that goes. */
  #requireBranch(place: Place): void {
    const { live } = place;
    if (!this.movesHead(place) || this.#resolve(live, 'HEAD') !== undefined || wasUnborn(place)) return;
    this.findings.conflict(place.nameOf('HEAD'), 'its branch would not exist');
  }

  #withLogs(place: Place): RefUpdate[] {
    const { live } = place;
    const updates = new Map(this.#updatesOf(live));
    const headLog = this.#headLog(place);
    for (const [name, update] of updates) {
      if (!update.ref || name === STASH || name === 'HEAD' || !keepsLog(live, name)) continue;
      const logged = [logEntry(live, live.resolve(name), this.#resolve(live, name), 'taken back')];
      updates.set(name, { ...update, logged });
    }
    if (headLog.length > 0 && keepsLog(live, 'HEAD'))
      updates.set('HEAD', { name: 'HEAD', ref: updates.get('HEAD')?.ref, logged: headLog });
    return [...updates.values()];
  }

  /** A deleted ref loses its log, so HEAD's log passes through its commit. The last entry is HEAD's own move. */
  #headLog(place: Place): LogEntry[] {
    const { live, kind } = place;
    const isMoved = this.movesHead(place);
    if (!isMoved && (kind === 'worktree' || this.#dropped.size === 0)) return [];
    const [from, to] = [live.resolve('HEAD'), this.#resolve(live, 'HEAD')];
    const dropped = kind === 'worktree' ? [] : [...this.#dropped].filter(([id]) => id !== from && id !== to);
    return [
      ...dropped.flatMap(([id, name]) => [
        logEntry(live, from, id, `removed ${name}`),
        logEntry(live, id, from, 'returned'),
      ]),
      ...(isMoved && (from ?? to) ? [logEntry(live, from, to, 'taken back')] : []),
    ];
  }

  /** What a ref will lead to. */
  #resolve(git: GitDirectory, name: ByteString): string | undefined {
    return git.resolve(name, (owner, name) => {
      const update = this.#updatesOf(owner).get(name);
      return (update ? update.ref : owner.refs.get(name))?.value;
    });
  }

  #updatesOf({ node }: GitDirectory): Map<ByteString, RefUpdate> {
    if (!this.#updates.has(node.path)) this.#updates.set(node.path, new Map());
    return this.#updates.get(node.path)!;
  }
}
