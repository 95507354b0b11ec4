import type { Ino, View } from '../../../store/index.js';
import { type ByteString, toText } from '../../../system/bytes.js';
import type { HostDirectory } from '../host.js';
import type { Pace, Syncer } from '../host-files.js';
import type { Mirrors } from '../mirrors.js';

/** What the steps of one update share. */
export interface Job {
  /** What the originals are to equal. It does not change meanwhile. */
  view: View;
  mirrors: Mirrors;
  pace: Pace;
  syncer: Syncer;
  /** What the host would not take. */
  warnings: string[];
}

export function warnOf({ warnings }: Job, path: () => ByteString, refused: string[]): void {
  if (refused.length > 0)
    warnings.push(`${toText(path())}: the plain directory cannot hold ${refused.join(', ')}`);
}

/** Visits names of a directory one by one, each with the inode that the view has there if the directory stands for `ino`. */
export async function visitEach(
  { view, pace }: Job,
  directory: HostDirectory,
  ino: Ino | undefined,
  names: Iterable<ByteString>,
  visit: (name: ByteString, wanted: Ino | undefined) => Promise<void>,
): Promise<void> {
  for (const name of names) {
    try {
      await visit(name, ino && view.child(view.inode(ino), name));
    } catch (error) {
      throw directory.explain(error, 'write', name);
    }
    await pace();
  }
}
