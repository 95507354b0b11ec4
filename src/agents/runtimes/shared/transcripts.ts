/** What the hooks need of a harness's log. */
import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { tolerating } from '../../../system/errors.js';

/** Undefined if the harness has not made the file yet. */
export function transcriptSize(path: string | undefined): number | undefined {
  return path === undefined ? undefined : tolerating(['ENOENT'], () => statSync(path).size);
}

export function tailOf(path: string, size: number, length: number): string {
  const [tail, fd] = [Buffer.alloc(Math.min(length, size)), openSync(path, 'r')];
  try {
    return tail.toString('utf8', 0, readSync(fd, tail, 0, tail.length, size - tail.length));
  } finally {
    closeSync(fd);
  }
}
