import fs from 'node:fs';
import { dirname } from 'node:path';

export function withFile<T>(path: fs.PathLike, flags: fs.OpenMode, use: (fd: number) => T): T {
  const fd = fs.openSync(path, flags, 0o600);
  try {
    return use(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** Makes a file's content, or a directory's list of names, survive a power cut. */
export function syncPath(path: fs.PathLike): void {
  withFile(path, 'r', fs.fsyncSync);
}

/** After a crash the file holds either all of its old content or all of the new. */
export function replaceFile(path: string, content: string | Uint8Array): void {
  const draft = `${path}.${process.pid}.new`;
  try {
    fs.writeFileSync(draft, content, { mode: 0o600, flush: true });
    fs.renameSync(draft, path);
  } finally {
    fs.rmSync(draft, { force: true });
  }
  syncPath(dirname(path));
}
