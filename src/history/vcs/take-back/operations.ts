/** Takes back the files in which git notes a merge, a rebase, a cherry-pick or a bisection that is under way. */
import { type ByteString, toBuffer } from '../../../system/bytes.js';
import type { FileNode } from '../files.js';
import type { GitDirectory } from '../git-directory.js';
import type { Findings } from './findings.js';
import { type Move, Moves } from './moves.js';
import type { Passage, Place } from './places.js';

/** While one of these exists, an operation is under way. */
const MARKERS = ['MERGE_HEAD', 'rebase-merge', 'rebase-apply', 'sequencer', 'BISECT_START'];
const MARKER_REFS = ['CHERRY_PICK_HEAD', 'REVERT_HEAD'];
/** These go with them, but mean nothing alone. */
const COMPANIONS = /^(?:MERGE_(?:MSG|MODE|RR)|SQUASH_MSG|BISECT_(?!HEAD|EXPECTED_REV)[A-Z_]+)$/;

/** A file, or all the files of a directory. */
type Contents = [path: ByteString, content: ByteString][];

function filesOf(git: GitDirectory | undefined, name: ByteString): [ByteString, FileNode][] {
  const node = git?.node.child(name);
  const all: [ByteString, FileNode][] = node?.isDirectory
    ? [...node.descendants(`${name}/`)]
    : node
      ? [[name, node]]
      : [];
  return all.filter(([path, file]) => file.isFile && !path.endsWith('.lock'));
}

function contentsOf(git: GitDirectory | undefined, name: ByteString): Contents {
  return filesOf(git, name)
    .map(([path, file]): Contents[number] => [path, file.content().toString('latin1')])
    .sort();
}

function addMoves(moves: Moves<Contents>, passage: Passage): void {
  const { before, after } = passage;
  const names = new Set([...(before?.node.names() ?? []), ...after.node.names()]);
  for (const name of [...names].filter((name) => MARKERS.includes(name) || COMPANIONS.test(name))) {
    const author = passage.authorOf(
      [...filesOf(before, name), ...filesOf(after, name)].map(([path]) => path),
    );
    if (author !== 'other')
      moves.add(name, contentsOf(before, name), contentsOf(after, name), before, () => author);
  }
}

function isPruned({ before, source }: Move<Contents>, live: GitDirectory): boolean {
  const ids = before.flatMap(([, content]) => content.match(/^(?:[\da-f]{64}|[\da-f]{40})$/gm) ?? []);
  return ids.some((id) => live.objects.hasLost(id, source!.objects));
}

function underWay(git: GitDirectory | undefined): ByteString[] {
  return [
    ...MARKERS.filter((name) => git?.node.child(name)),
    ...MARKER_REFS.filter((name) => git?.refs.get(name)),
  ];
}

/** `movesHead` says that the commit which is checked out will change, which would spoil what others have begun on it. */
export function takeBackOperations(place: Place, movesHead: boolean, findings: Findings): void {
  const moves = new Moves<Contents>(JSON.stringify);
  for (const passage of place.passages) addMoves(moves, passage);
  for (const [name, move] of moves.all()) {
    const [live, label, isMarker] = [
      contentsOf(place.live, name),
      place.nameOf(name),
      MARKERS.includes(name),
    ];
    if (isMarker) findings.changed(label);
    if (moves.same(move.before, live)) continue;
    const [clashes, pruned] = [moves.clashes(move, live), isPruned(move, place.live)];
    if (isMarker && pruned) findings.lost(place, label, 'commit');
    else if (isMarker && clashes) findings.conflict(label);
    if (pruned || (clashes && !findings.force)) continue;
    const files = move.before.map(([path, content]) => ({ path, data: toBuffer(content) }));
    findings.write(place, [{ path: name, data: null }, ...files]);
  }
  const known = movesHead ? underWay(place.passages.at(-1)?.after) : [];
  for (const name of movesHead ? underWay(place.live) : [])
    if (!known.includes(name)) findings.conflict(place.nameOf(name));
}
