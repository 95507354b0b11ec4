/** What a covered directory says of itself. It must do without the state directory, which may be gone. */
import fs from 'node:fs';
import { join } from 'node:path';
import { NOTE_NAME, ORIGINALS_NAME } from '../api/names.js';
import { tolerating } from '../system/errors.js';
import { shellQuote } from '../system/shell.js';

/** What `ORIGINALS_NAME` holds: the originals, the drafts of their successors, and a label. */
export const [FILES, STAGING, LABEL] = ['files', 'staging', 'label.json'];

export interface Label {
  /** The workspace, its directory and the state directory, when it was last mounted. */
  id: string;
  path: string;
  home: string;
  /** When the originals last equalled the live tree, in RFC 3339. */
  asOf: string;
  /** Whether an update has begun since, so that some are newer. */
  mixed: boolean;
  /** The sealed epoch that they equal, if there is one. */
  epoch?: number;
}

/** A directory can change its parent only if it is writable. A file that has taken one of the names is kept as NAME.~1~. */
const PUT_BACK = [
  `find ${ORIGINALS_NAME}/${FILES} -maxdepth 1 -type d ! -perm -u+w -exec chmod u+w {} +`,
  `find ${ORIGINALS_NAME}/${FILES} -mindepth 1 -maxdepth 1 -exec mv --backup=numbered -t . {} +`,
  `rmdir ${ORIGINALS_NAME}/${FILES}`,
  `rm -rf ${NOTE_NAME} ${ORIGINALS_NAME}/${STAGING} ${ORIGINALS_NAME}/${LABEL}`,
  `rmdir ${ORIGINALS_NAME}`,
].join(' &&\n    ');

export function ageOf({ asOf, mixed }: Pick<Label, 'asOf' | 'mixed'>): string {
  return `as they were at ${asOf}${mixed ? ', except that an unfinished update has made some of them newer' : ''}`;
}

export function noteFor(label: Label): string {
  return `This directory is an epochfs workspace, and it is not mounted.

${ORIGINALS_NAME}/${FILES} holds your files ${ageOf(label)}.
Any later changes, and the history, are in ${label.home}.
Anything that you put here meanwhile is kept.

To get all of it back:      epochfs mount ${shellQuote(label.path)}
To make it plain for good:  epochfs unmount ${shellQuote(label.path)}

The second also works if the history is lost. Without epochfs, run this in the directory that holds this note:

    ${PUT_BACK}
`;
}

export function hasOriginals(directory: string): boolean {
  return fs.existsSync(join(directory, ORIGINALS_NAME));
}

/** Undefined if it is missing or damaged. Release 0.1.0 wrote none. */
export function readLabel(directory: string): Label | undefined {
  const path = join(directory, ORIGINALS_NAME, LABEL);
  const text = tolerating(['ENOENT', 'ENOTDIR', 'EACCES', 'EIO'], () => fs.readFileSync(path, 'utf8')) ?? '';
  try {
    const label = JSON.parse(text) as Label;
    return [label.id, label.path, label.home, label.asOf].every((field) => typeof field === 'string')
      ? label
      : undefined;
  } catch {
    return undefined;
  }
}

/** Whether a directory that was covered has given way to another with files of its own, such as a fresh clone. */
export function isReplaced(directory: string): boolean {
  const names = tolerating(['ENOENT', 'ENOTDIR', 'EACCES'], () => fs.readdirSync(directory)) ?? [];
  return names.length > 0 && !names.includes(ORIGINALS_NAME) && !names.includes(NOTE_NAME);
}
