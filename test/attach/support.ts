import fs from 'node:fs';
import { expect } from 'vitest';
import { logOf, pidOf } from '../faults/damage.js';
import { type Sandbox, scratch, type TreeDetail, until } from '../support/index.js';

export const EVERYTHING: TreeDetail[] = ['mtime', 'xattrs', 'owner', 'links'];

/** Like `mounted`, but the originals follow after a moment of quiet instead of five seconds. */
export async function following(prepare = '', box = scratch()): Promise<Sandbox> {
  box.env.EPOCHFS_QUIET_MS = '40';
  if (prepare) await box.sh(prepare);
  await box.mount();
  return box;
}

/** The covered directory, by way of the descriptor that the keeper holds. */
export function underneath(box: Sandbox): string {
  const descriptors = `/proc/${pidOf(box, 'keeper')}/fd`;
  const isDirectory = (fd: string) => fs.readlinkSync(`${descriptors}/${fd}`) === box.dir;
  return `${descriptors}/${fs.readdirSync(descriptors).find(isDirectory)}`;
}

export const originalsOf = (box: Sandbox) => `${underneath(box)}/.epochfs-originals/files`;

/** Runs a script among the originals, as a process that stood there before the mount could. */
export const below = (box: Sandbox, script: string) => box.sh(script, { cwd: originalsOf(box) });

export function caughtUp(box: Sandbox) {
  return until('the originals to catch up', async () => (await box.status()).originals?.current);
}

export function lagging(box: Sandbox): Promise<string> {
  return until('the originals to lag', async () => (await box.status()).originals?.problem);
}

export async function expectFollowed(box: Sandbox, message?: string): Promise<void> {
  await caughtUp(box);
  expect(await box.tree(originalsOf(box), EVERYTHING), message).toEqual(await box.tree(box.dir, EVERYTHING));
}

/** What the server has logged of each update in the background. */
export function updatesOf(box: Sandbox): { updated: number; bypassed: unknown[] }[] {
  const lines = logOf(box).split('\n');
  return lines.filter((line) => line.includes('updated the originals')).map((line) => JSON.parse(line));
}

/** Few names, so that types change, links join and split, and directories swap. */
export const RANDOM_EDITS = `
  import random, shutil
  random.seed(os.environ['SEED'])
  def path(): return '/'.join(random.choices(['a', 'b', 'c\\n\\udcff'], k=random.randint(1, 3)))
  def regular(p): return os.path.isfile(p) and not os.path.islink(p)
  def write(p):
    if os.path.lexists(p) and not regular(p): return
    with open(p, 'r+b' if regular(p) else 'wb') as f:
      f.seek(random.choice([0, 0, 70000])); f.write(random.randbytes(4))
  def disguised(p):
    before = os.lstat(p)
    if regular(p) and before.st_size >= 4:
      with open(p, 'r+b') as f: f.write(random.randbytes(4))
      os.utime(p, ns=(before.st_atime_ns, before.st_mtime_ns))
  def swap(p):
    q = path()
    if len(p.split('/')) == len(q.split('/')) and p != q and os.path.lexists(q):
      os.rename(p, 'spare'); os.rename(q, p); os.rename('spare', q)
  def link(p): os.link(p, path(), follow_symlinks=False)
  edits = [write, write, disguised, disguised, swap, link, link, os.makedirs, os.unlink, os.mkfifo,
    lambda p: os.rename(p, path()),
    lambda p: random.random() < .3 and shutil.rmtree(p) if os.path.isdir(p) else 0,
    lambda p: os.symlink('/nowhere/%d' % random.randrange(9), p),
    lambda p: os.chmod(p, random.choice([0o700, 0o755, 0o2775])),
    lambda p: os.setxattr(p, 'user.k', random.randbytes(2)),
    lambda p: os.removexattr(p, 'user.k')]
  for _ in range(random.choice([20, 150])):
    try: random.choice(edits)(path())
    except OSError: pass`;
