/** Takes back what a step did to the entries of one index. The status that git keeps of each file does not count. */
import { type ByteString, directoryOf } from '../../../system/bytes.js';
import type { GitDirectory } from '../git-directory.js';
import { Index, type IndexEntry } from '../index-file.js';
import { unlessUnreadable } from '../unreadable.js';
import type { Findings } from './findings.js';
import { type Move, Moves } from './moves.js';
import { type Place, versionOf } from './places.js';

const SUBMODULE = 0o160000;

/** Git can use nothing of an index that a step has damaged. */
function readableIndex(git: GitDirectory): Index {
  return unlessUnreadable(() => git.index) ?? Index.empty(git.idBytes);
}

function entriesOf(index: Index, name: ByteString): IndexEntry[] {
  return index.positionsOf(name).map((position) => index.entryAt(position));
}

function movesIn({ passages }: Place): Moves<IndexEntry[]> {
  const moves = new Moves<IndexEntry[]>(JSON.stringify);
  for (const passage of passages) {
    const author = passage.authorOf(['index']);
    if (author === 'other') continue;
    const after = readableIndex(passage.after);
    const before = passage.before ? readableIndex(passage.before) : Index.empty(after.idBytes);
    for (const name of before.namesDifferingFrom(after))
      moves.add(name, entriesOf(before, name), entriesOf(after, name), passage.before, () => author);
  }
  return moves;
}

/** Whether git has rewritten an index that cannot be read here, as one of a later format could not be. */
function isBeyondReading({ passages }: Place): boolean {
  return passages.some(
    (passage) =>
      passage.authorOf(['index']) !== 'other' &&
      [passage.before, passage.after].every((git) => git && !unlessUnreadable(() => git.index)),
  );
}

/** The entries that cannot stand beside one of this name: a file above it, or any below it. */
function obstaclesTo(index: Index, name: ByteString): ByteString[] {
  const path = name.replace(/\/$/, '');
  const found: ByteString[] = [];
  for (let above = path; above !== ''; above = directoryOf(above))
    if (index.positionsOf(above).length > 0) found.push(above);
  for (let at = index.seek(`${path}/`); index.nameAt(at)?.startsWith(`${path}/`); at++)
    found.push(index.nameAt(at)!);
  return found;
}

function sparseDirectoryAbove(index: Index, name: ByteString): ByteString | undefined {
  const previous = index.nameAt(index.seek(name) - 1);
  return previous?.endsWith('/') && name.startsWith(previous) ? previous : undefined;
}

class IndexPlan {
  readonly #index: Index;
  readonly #all: Map<ByteString, Move<IndexEntry[]>>;
  readonly #removed = new Set<ByteString>();
  readonly #added: IndexEntry[] = [];

  constructor(
    private readonly place: Place,
    private readonly moves: Moves<IndexEntry[]>,
    private readonly findings: Findings,
  ) {
    this.#index = readableIndex(place.live);
    this.#all = moves.all();
  }

  write(): void {
    const { place } = this;
    const going = [...this.#all].filter(([name, move]) => this.#takeBack(name, move));
    this.findings.entriesGoBack(place.nameOf('index'), going.length > 0);
    if (this.#removed.size === 0) return;
    const positions = [...this.#removed].flatMap((name) => this.#index.positionsOf(name));
    const since = place.live.node.fileAt('index')?.status.mtime ?? 0;
    this.findings.write(place, [
      { path: 'index', data: this.#index.edited(positions, this.#added).toFile(since) },
    ]);
  }

  /** Says whether the entry will be as it was. */
  #takeBack(name: ByteString, move: Move<IndexEntry[]>): boolean {
    const [live, label] = [entriesOf(this.#index, name), this.place.nameOf(`index entry ${name}`)];
    const sparse = sparseDirectoryAbove(this.#index, name);
    if (sparse && !this.#all.has(sparse)) {
      this.findings.stuck(label, 'it is outside the sparse checkout');
      return false;
    }
    if (this.moves.same(move.before, live)) return true;
    if (this.#isPruned(move)) {
      this.findings.lost(this.place, label, 'content');
      return false;
    }
    const isFile = move.before.some(({ stage }) => stage === 0);
    const obstacles = isFile ? obstaclesTo(this.#index, name).filter((other) => !this.#all.has(other)) : [];
    if (this.moves.clashes(move, live) || obstacles.length > 0) this.findings.conflict(label);
    for (const other of [name, ...obstacles]) this.#removed.add(other);
    this.#added.push(...move.before);
    return true;
  }

  #isPruned({ before, source }: Move<IndexEntry[]>): boolean {
    return before.some(
      ({ mode, id }) => mode !== SUBMODULE && this.place.live.objects.hasLost(id, source!.objects),
    );
  }
}

export function takeBackIndex(place: Place, findings: Findings): void {
  const [moves, label, { live }] = [movesIn(place), place.nameOf('index'), place];
  const isUnknown = isBeyondReading(place);
  if (moves.all().size === 0 && !isUnknown) return;
  findings.changed(label);
  const isDamagedSince =
    versionOf(live, 'index') !== versionOf(place.passages.at(-1)!.after, 'index') &&
    !unlessUnreadable(() => live.index);
  if (isUnknown || isDamagedSince) findings.stuck(label, 'it cannot be read');
  else new IndexPlan(place, moves, findings).write();
}
