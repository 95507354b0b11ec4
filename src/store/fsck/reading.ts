/** Reading a store that may be damaged. */
import type { ProblemKind } from '../../api/results/index.js';
import { type ByteString, joinPath } from '../../system/bytes.js';
import { messageOf } from '../../system/errors.js';
import { Cancelled } from '../../system/tasks.js';
import { damaged, NotFetched } from '../errors.js';
import type { Tree } from '../tree/tree.js';
import { type Ino, type Link, ROOT } from '../types.js';
import type { Fault } from './findings.js';

export function ensure(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw damaged(otherwise);
}

export function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export async function faultIn(kind: ProblemKind, check: () => unknown): Promise<Fault | undefined> {
  try {
    await check();
    return undefined;
  } catch (error) {
    if (error instanceof Cancelled) throw error;
    return error instanceof NotFetched ? undefined : { kind, message: messageOf(error) };
  }
}

export function linksOf(tree: Tree, ino: Ino): readonly Link[] {
  return ifReadable(() => tree.find(ino))?.links ?? [];
}

/** Unlike `Tree.pathOfLink`, this ends at a cycle or at a directory that cannot be read. */
export function pathOfLink(tree: Tree, [directory, name]: Link): ByteString {
  let path = name;
  for (const seen = new Set<Ino>(); directory !== ROOT;) {
    const [above] = linksOf(tree, directory);
    if (!above || seen.has(directory)) return joinPath('?', path);
    seen.add(directory);
    [directory, path] = [above[0], joinPath(above[1], path)];
  }
  return path;
}

export function pathsOf(tree: Tree, ino: Ino): ByteString[] {
  return ino === ROOT ? ['.'] : linksOf(tree, ino).map((link) => pathOfLink(tree, link));
}
