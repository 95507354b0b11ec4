/** The version control systems: where each keeps its records in a working tree, and which files there are its locks. */
import type { ByteString } from '../../system/bytes.js';

export interface System {
  /** Matches the paths, from its directory, that lock out other commands by merely existing. */
  locks?: RegExp;
  /** For a name that could be anything's: what its directory must hold. */
  marker?: ByteString;
}

/** No ref may end in `.lock`. Hooks, and what other programs keep here, may. */
export const GIT: System = {
  locks:
    /^(?:(?:refs|logs|reftable|objects|info|rebase-merge|sequencer)\/[^]*|[^/]*)\.lock$|^(?:gc\.pid|packed-refs\.new)$/,
};

const MERCURIAL: System = { locks: /^(?:wlock|lock|store\/lock)(?:\.break)?$/ };

export const DIRECTORIES = new Map<ByteString, System>([
  ['.git', GIT],
  ['.hg', MERCURIAL],
  ['.sl', MERCURIAL],
  ['.svn', { locks: /^lock$/ }],
  ['.jj', { locks: /^(?:working_copy|repo)\/(?:[^]*[./])?lock$/ }],
  ['.bzr', { locks: /^(?:branch-lock|(?:branch|checkout|repository)\/lock)\/held(?:\/info)?$/ }],
  ['_darcs', { locks: /^lock$/ }],
  ['.pijul', {}],
  ['_MTN', {}],
  ['CVS', { marker: 'Entries' }],
]);

/** The last name of every lock above, for a quick first test. */
export const LOCK_NAME = /lock(?:\.break)?$|^(?:gc\.pid|packed-refs\.new|held)$/;

/** The file that stands for a git directory elsewhere, and Fossil's database with its journals. */
export const FILES = /^(?:\.git|(?:\.fslckout|_FOSSIL_)(?:-journal|-wal|-shm)?)$/;
