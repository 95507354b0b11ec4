/** The stash is a list, which git keeps in the log of one ref. */
import type { ByteString } from '../../../system/bytes.js';
import type { GitDirectory } from '../git-directory.js';
import { type LogEntry, STASH } from '../refs/store.js';
import { type Move, Moves } from './moves.js';
import type { Passage } from './places.js';

export type StashMove = Move<LogEntry | undefined>;

/** Dropping an entry rewrites the `from` of the next. */
function keyOf({ to, seconds, message }: LogEntry): ByteString {
  return `${to} ${seconds} ${message}`;
}

function entriesOf(git: GitDirectory | undefined): Map<ByteString, LogEntry> {
  return new Map(git?.refs.log(STASH)?.map((entry) => [keyOf(entry), entry]));
}

/** The entries that a step added and dropped. */
export function stashMoves(passages: Passage[]): Map<ByteString, StashMove> {
  const moves = new Moves<LogEntry | undefined>(Boolean);
  for (const passage of passages) {
    const author = passage.authorOf(passage.after.refs.filesOf(STASH));
    if (author === 'other' || !(passage.before?.refs.get(STASH) ?? passage.after.refs.get(STASH))) continue;
    const [before, after] = [entriesOf(passage.before), entriesOf(passage.after)];
    for (const key of new Set([...before.keys(), ...after.keys()]))
      moves.add(key, before.get(key), after.get(key), passage.before, () => author);
  }
  return moves.all();
}

/** The live list without what the step added. What it dropped is back after the nearest entry that it used to follow. */
export function stashWithout(moves: Map<ByteString, StashMove>, live: GitDirectory): LogEntry[] {
  const entries = entriesOf(live);
  const keys = [...entries.keys()].filter((key) => !moves.has(key) || moves.get(key)!.before);
  for (const [key, { before, source }] of moves) {
    if (!before || entries.has(key)) continue;
    const earlier = [...entriesOf(source).keys()];
    const previous = earlier.slice(0, earlier.indexOf(key)).findLast((other) => keys.includes(other));
    keys.splice(previous === undefined ? 0 : keys.indexOf(previous) + 1, 0, key);
    entries.set(key, before);
  }
  const list = keys.map((key) => entries.get(key)!);
  return list.map((entry, n) => ({ ...entry, from: list[n - 1]?.to ?? '0'.repeat(entry.to.length) }));
}
