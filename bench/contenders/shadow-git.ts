import { join } from 'node:path';
import { sh, timeScript } from '../shell.js';
import type { Contender, VersionedPlace } from './contender.js';
import { filledDirectory } from './plain.js';

const GIT = 'git --git-dir=../shadow.git --work-tree=.';
const COMMIT = `${GIT} add -Af; ${GIT} commit -q --allow-empty -m "$1"; ${GIT} tag "$1"`;
const RESTORE = `${GIT} reset -q --hard "$1"; ${GIT} clean -qfdx`;

/** A second git repository outside the tree, which is how most coding agents take checkpoints. */
export const shadowGit: Contender<VersionedPlace> = {
  name: 'shadow-git',
  async open(home, fill) {
    const dir = await filledDirectory(home, fill);
    const storage = join(home, 'shadow.git');
    // Large files are stored as they are: compressing one would take longer than the whole suite.
    await sh('git init -q --bare "$1"; git -C "$1" config pack.compression 0', storage);
    return {
      contender: 'shadow-git',
      dir,
      storage,
      checkpoint: (name) => timeScript(dir, COMMIT, name),
      rollback: (name) => timeScript(dir, RESTORE, name),
      close: () => Promise.resolve(),
    };
  },
};
