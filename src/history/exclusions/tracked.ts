import { type Ino, isDirectory, ROOT, type View } from '../../store/index.js';
import { type ByteString, joinPath } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import { Classifier } from '../classes.js';

/** The files that git tracks, sorted. */
export async function trackedFiles(view: View, root: string): Promise<ByteString[]> {
  const [classes, files] = [new Classifier([view], root), [] as ByteString[]];
  const directories: [Ino, ByteString][] = [[ROOT, '']];
  for (const [directory, above] of directories) {
    for (const { name, ino } of view.entries(view.inode(directory))) {
      const [path, isTree] = [joinPath(above, name), isDirectory(view.inode(ino))];
      if (!classes.isTracked(path, isTree)) continue;
      if (isTree) directories.push([ino, path]);
      else files.push(path);
    }
    await breathe();
  }
  return files.sort();
}
