import { chownSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Job } from './job.js';
import { isRoot, linkPrograms, projectRoot } from './paths.js';
import { Sandbox } from './sandbox.js';

/** The uid and gid of `nobody`. `fusermount3` needs a user who is in the password file. */
export const NOBODY = 65534;

/** The words that run a command as `uid`, with the group of the same number and no other. Needs root. */
export function asUser(uid: number): string[] {
  return ['setpriv', `--reuid=${uid}`, `--regid=${uid}`, '--clear-groups'];
}

/**
 * Shell code for the start of a new mount namespace. The namespace begins with a copy of every mount,
 * which would keep other tests' filesystems alive after their unmount. Mounts below `$T` stay.
 */
export const DROP_INHERITED_MOUNTS = `
  for path in $(findmnt -rn -t fuse.epochfs -o TARGET); do
    case $path in "\${T:-none}"/*) ;; *) umount -l -c "$path" 2>/dev/null || true ;; esac
  done`;

// The checkout and Node itself may lie in root's home, so the user gets them through bind mounts.
const PREPARE_NAMESPACE = `
  set -e
  ${DROP_INHERITED_MOUNTS}
  mount -t tmpfs tmpfs "$1/dev"
  mknod -m 666 "$1/dev/fuse" c 10 229
  mount --bind "$1/dev/fuse" /dev/fuse
  mount --bind -o ro "$2" "$1/checkout"
  mount --bind -o ro "$3" "$1/bin/node"
  echo ready
  read -r _`;

/**
 * A sandbox whose commands run as an ordinary user who may open `/dev/fuse`. Under root that is `nobody`,
 * in a mount namespace of its own: the test process itself does not see what is mounted there.
 */
export async function ordinaryUser(): Promise<Sandbox> {
  const box = new Sandbox();
  let namespace: Job | undefined = undefined;
  onTestFinished(() => box.dispose().finally(() => namespace?.kill()));
  if (!isRoot) return box;

  const view = join(box.root, 'view');
  linkPrograms(join(view, 'bin'), join(view, 'checkout'));
  writeFileSync(join(view, 'bin/node'), '');
  for (const name of ['dev', 'checkout']) mkdirSync(join(view, name));
  for (const dir of [box.root, box.dir, box.tmp, box.env.HOME!]) chownSync(dir, NOBODY, NOBODY);

  const script = ['sh', '-c', PREPARE_NAMESPACE, 'sh', view, projectRoot, process.execPath];
  namespace = new Job(['unshare', '--mount', ...script], '/', process.env);
  await namespace.printed('ready');
  box.launcher = ['nsenter', `--target=${namespace.pid}`, '--mount', ...asUser(NOBODY)];
  box.env.PATH = `${view}/bin:/usr/local/bin:/usr/bin:/bin`;
  delete box.env.XDG_CACHE_HOME;
  box.env.PYTHONPATH = join(view, 'checkout/test/support/python');
  return box;
}
