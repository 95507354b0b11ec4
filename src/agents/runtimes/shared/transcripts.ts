/** What the hooks need of a harness's log. */
import { statSync } from 'node:fs';
import { tolerating } from '../../../system/errors.js';

/** Undefined if the harness has not made the file yet. */
export function transcriptSize(path: string | undefined): number | undefined {
  return path === undefined ? undefined : tolerating(['ENOENT'], () => statSync(path).size);
}
