/**
 * The helper process. libfuse and the kernel take no orders from a `fuse-native` filesystem, but they do act
 * on system calls. The driver recognises those of this process, and applies none of them to the tree.
 */
import fs from 'node:fs';
import { basename, dirname } from 'node:path';
import { type ByteString, toBuffer } from '../../system/bytes.js';
import { withFile } from '../../system/durable.js';
import { codeOf, FsError } from '../../system/errors.js';
import { processInfo } from '../../system/processes.js';

export interface Task {
  /**
   * `refresh` opens the file, which writes its dirty pages and drops its cache. `hide` unlinks it, which frees
   * its path for another file. `lift` moves a hidden file to the root, out of a directory that is to go.
   */
  action: 'refresh' | 'hide' | 'lift';
  root: ByteString;
  device: number;
  /** The server's pid. */
  server: number;
  path: ByteString;
}

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;

/**
 * Reaches a name through its directory, after checking that our server serves it. On any other filesystem,
 * or on the mount of a successor, which can have the same device number, the unlink would be real.
 */
function reach({ root, device, server }: Task, path: ByteString, use: (path: Buffer) => void): void {
  withFile(toBuffer(root + dirname(path)), O_RDONLY | O_DIRECTORY, (fd) => {
    if (fs.fstatSync(fd).dev !== device || processInfo(process.pid)?.parent !== server)
      throw new FsError('EXDEV');
    use(toBuffer(`/proc/self/fd/${fd}/${basename(path)}`));
  });
}

function run(task: Task): void {
  reach(task, task.path, (file) => {
    if (task.action === 'refresh') withFile(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, () => {});
    else if (task.action === 'hide') fs.unlinkSync(file);
    else reach(task, `/${basename(task.path)}`, (lifted) => fs.renameSync(file, lifted));
  });
}

process.on('message', (task: Task) => {
  let outcome = 'ok';
  try {
    run(task);
  } catch (error) {
    outcome = codeOf(error) ?? 'EIO';
  }
  process.send!(outcome, () => {});
});
