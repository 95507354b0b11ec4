import { expect } from 'vitest';
import type { Change } from '../../src/index.js';
import type { Model } from './model.js';
import type { RealWorkspace } from './real-workspace.js';
import {
  describeNode,
  type Description,
  isBelow,
  isDirectory,
  isFile,
  type Node,
  type Tree,
} from './tree.js';

export interface Seen {
  text: string;
  mtime: string;
  ino: number;
}

function expectStamps(node: Node, { mtime, ino }: Seen, label: string, withIno: boolean): void {
  if ((node.mtime ??= mtime) !== mtime) expect.fail(`the mtime of ${label} is ${mtime}, not ${node.mtime}`);
  if (withIno && (node.ino ??= ino) !== ino) expect.fail(`the inode of ${label} is ${ino}, not ${node.ino}`);
}

/** Inode numbers are compared only in the live tree of a mount. */
export async function expectTree(
  real: RealWorkspace,
  tree: Tree,
  top: string,
  cold: boolean,
  withIno = false,
) {
  const seen: Record<string, Seen> = await real.call('walk', top, cold);
  expect(seen, `walking ${top}`).toBeTypeOf('object');
  const texts = Object.fromEntries(Object.entries(seen).map(([path, { text }]) => [path, text]));
  expect(texts, `${top}, ${cold ? 'past' : 'through'} the caches`).toEqual(tree.describe());
  for (const [path, node] of tree.walk()) expectStamps(node, seen[path], top + path.slice(1), withIno);
}

export function expectCheckpoint(real: RealWorkspace, model: Model, name: string): Promise<void> {
  return expectTree(real, model.checkpoints.get(name)!, `./.epochfs/checkpoints/${name}`, false);
}

/** The live tree, the open files, and that no name of another state is left in the kernel's caches. */
export async function expectLive(real: RealWorkspace, model: Model, cold: boolean): Promise<void> {
  const others = [...model.checkpoints.values()].slice(-4).flatMap((tree) => tree.walk());
  const absent = new Set(others.map(([path]) => path).filter((path) => isAbsent(model.live, path)));
  expect(await real.call('present', [...absent]), 'names that should be gone').toEqual([]);
  const links = model.live.links();
  for (const handle of model.handles.keys()) {
    const node = model.nodeAt(handle);
    if (!isFile(node)) continue;
    const seen = await real.call('describe', handle, cold);
    expect(seen.text ?? seen, `handle ${handle}`).toBe(describeNode(node, links.get(node.id) ?? 0));
    expectStamps(node, seen, `handle ${handle}`, true);
  }
  await expectTree(real, model.live, '.', cold, true);
}

/** A path through a symbolic link may well lead somewhere. */
function isAbsent(tree: Tree, path: string): boolean {
  const above = path.split('/').map((_, i, names) => tree.find(names.slice(0, i + 1).join('/')));
  return !above.at(-1) && above.every((node) => !node || isDirectory(node));
}

function pathIn(text?: string, bytes?: string): string {
  if (text === '.') return text;
  return `./${(bytes ? Buffer.from(bytes, 'base64') : Buffer.from(text ?? '')).toString('latin1')}`;
}

export function withoutLinks(tree: Tree): Description {
  return Object.fromEntries(tree.walk().map(([path, node]) => [path, describeNode(node, 0)]));
}

/** Where `path` may be on the other side: in its place, or moved along with a directory. */
function counterparts(path: string, moves: string[][]): string[] {
  const above = moves.filter(([here]) => isBelow(path, here));
  return [path, ...above.map(([here, there]) => there + path.slice(here.length))];
}

/** The changes must account for every difference, and each must be one. */
export function expectDiff(changes: Change[], fromTree: Tree, toTree: Tree): void {
  const [from, to] = [withoutLinks(fromTree), withoutLinks(toTree)];
  const paths = (kind: string) =>
    changes.filter((c) => c.kind === kind).map((c) => pathIn(c.path, c.pathBytes));
  const [added, removed, modified, renamed] = ['added', 'removed', 'modified', 'renamed'].map(paths);
  const sources = changes.filter((c) => c.kind === 'renamed').map((c) => pathIn(c.from, c.fromBytes));
  const origins = (path: string) =>
    counterparts(
      path,
      renamed.map((here, i) => [here, sources[i]]),
    );
  const destinations = (path: string) =>
    counterparts(
      path,
      sources.map((here, i) => [here, renamed[i]]),
    );
  const [arrived, left] = [new Set([...added, ...modified, ...renamed]), new Set([...removed, ...sources])];
  const problems = {
    missedAfter: Object.keys(to).filter((p) => !arrived.has(p) && !origins(p).some((o) => from[o] === to[p])),
    missedBefore: Object.keys(from).filter((p) => !left.has(p) && !destinations(p).some((d) => d in to)),
    notAfter: [...arrived].filter((p) => !(p in to)),
    notBefore: [...left].filter((p) => !(p in from)),
    notModified: modified.filter((p) => !origins(p).some((o) => o in from && from[o] !== to[p])),
    notAdded: added.filter((p) => from[p] === to[p] && !counterpartMoved(p, sources)),
  };
  const found = Object.entries(problems).filter(([, list]) => list.length > 0);
  expect(found, `in the diff ${JSON.stringify(changes.slice(0, 40))}`).toEqual([]);
}

function counterpartMoved(path: string, sources: string[]): boolean {
  return sources.some((source) => source === path || isBelow(path, source));
}
