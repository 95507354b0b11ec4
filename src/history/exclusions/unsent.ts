/** The paths that a checkpoint lacks because a machine did not send them, or a prune took them. Nobody deleted those. */
import type { Checkpoint, Reader } from '../../store/index.js';
import { Protection } from '../guards/protection.js';
import { databaseOf } from '../locks.js';
import { lineOf } from '../refs.js';
import { Excluded } from './excluded.js';

/** With this workspace's own exclusions. `way` are the checkpoints that left paths out. Undefined if none did. */
export function unsentAlong(reader: Reader, target: Checkpoint, way: Checkpoint[]): Excluded | undefined {
  const lists = way.flatMap(({ shared }) => {
    const { lacks = [], excluded } = shared ?? {};
    return excluded === undefined || !target.shared?.machine ? lacks : [...lacks, excluded.split('\n')];
  });
  if (lists.length === 0) return undefined;
  const rules = new Protection([...new Map(lists.map((list) => [list.join('\n'), list])).values()]);
  const view = reader.view(target.epoch);
  return new Excluded(reader.exclusions.all, (path, isDirectory) => {
    // A database's logs go with it.
    const paths = isDirectory ? [path] : [path, databaseOf(path)];
    return (
      paths.some((one) => rules.covers(one, isDirectory)) &&
      paths.every((one) => view.resolve(one) === undefined)
    );
  });
}

function isPulled({ shared }: Checkpoint): boolean {
  return shared?.merged !== undefined;
}

/** What going back to a pulled checkpoint leaves alone. A machine that never got a path lacks it as its sender did. */
export function unsentIn(reader: Reader, target: Checkpoint): Excluded | undefined {
  if (!isPulled(target)) return undefined;
  const way: Checkpoint[] = [];
  for (const one of lineOf(reader, target.epoch)) {
    way.push(one);
    if (!isPulled(one)) break;
  }
  return unsentAlong(reader, target, way);
}
