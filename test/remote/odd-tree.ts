/** A project with one of everything, and changes that are hard to follow. */
import type { TreeDetail } from '../support/index.js';
import { noise } from './machine.js';

export const DETAILS: TreeDetail[] = ['mtime', 'xattrs', 'owner', 'links'];
export const ODD_TREE = `git init -q --template=; seq 30 >f; echo .env >.gitignore; echo TOKEN=hunter2 >.env
  mkdir -p d/deep/er empty; echo x >d/x; ln d/x hard; ln -s /nowhere link; mkfifo pipe; : >nothing
  echo odd >$'\\xff\\n'; setfattr -n user.note -v hello f; chmod 4711 d/x; ${noise('big', 3000)}
  truncate -s 5G sparse; truncate -s 9M sparse; echo end >>sparse; git add f; git commit -qm one`;
export const CHANGES = [
  'mv d e; echo more >>e/x; dd if=/dev/zero of=big bs=1k seek=1000 count=3 conv=notrunc status=none',
  'rm hard link; mkdir link; mv e/deep link/; mv f e/f; mv nothing f; setfattr -x user.note e/f; truncate -s 1M big',
  'mv link/deep/er top; mv link top/link; rm -r e; echo file >e; ln big top/again; chmod 700 . empty',
];
