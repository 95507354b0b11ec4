import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { isRoot, needsLongRun, Sandbox, type Tree, type TreeDetail } from '../support/index.js';
import { placeIn } from './case.js';
import { acls, aclsAsRoot } from './cases/acls.js';
import { data } from './cases/data.js';
import { directories } from './cases/directories.js';
import { errors } from './cases/errors.js';
import { links } from './cases/links.js';
import { metadata } from './cases/metadata.js';
import { names } from './cases/names.js';
import { openFiles } from './cases/open-files.js';
import { permissionsAsRoot } from './cases/permissions.js';
import { renames } from './cases/renames.js';
import { sparse } from './cases/sparse.js';
import { special, specialAsRoot } from './cases/special.js';
import { xattrs, xattrsAsRoot } from './cases/xattrs.js';
import { fuseNativeLimits } from './fuse-native-limits.js';

interface Target {
  name: string;
  /** Without a driver the directory stays plain, which shows that the cases themselves are right. */
  driver?: string;
  limits?: Record<string, string>;
}

const targets: Target[] = [
  { name: 'a plain directory' },
  { name: 'the kernel driver', driver: 'kernel' },
  {
    name: 'the fuse-native driver',
    driver: 'fuse-native',
    limits: fuseNativeLimits,
  },
];

const forAnyone = {
  data,
  sparse,
  directories,
  names,
  links,
  renames,
  metadata,
  openFiles,
  special,
  xattrs,
  acls,
  errors,
};
const forRoot = { permissionsAsRoot, specialAsRoot, xattrsAsRoot, aclsAsRoot };
const cases = Object.entries({ ...forAnyone, ...forRoot }).flatMap(([group, members]) =>
  Object.entries(members).map(([name, run]) => ({ name, run, needsRoot: group in forRoot })),
);

/** The `fuse-native` driver shows no finer times. */
function toMilliseconds(tree: Tree): Tree {
  return JSON.parse(JSON.stringify(tree).replace(/(mtime=\d+)\d{6}/g, '$1'));
}

test('case names are unique, and the limits name only real cases', () => {
  const known = cases.map(({ name }) => name);
  expect(known).toEqual([...new Set(known)]);
  expect(known).toEqual(expect.arrayContaining([...Object.keys(fuseNativeLimits)]));
});

for (const { name: target, driver, limits = {} } of targets) {
  describe(target, () => {
    const flags = ['--driver', driver!, ...(isRoot ? ['--allow-other'] : [])];
    let box: Sandbox;

    beforeAll(async () => {
      process.umask(0o022);
      box = new Sandbox();
      if (driver) await box.mount(...flags);
    });
    afterAll(() => box.dispose());
    if (driver === 'fuse-native') beforeEach(needsLongRun);

    for (const [index, { name, run, needsRoot }] of cases.entries()) {
      test(name, async ({ skip }) => {
        skip(name in limits, `${driver}: ${limits[name]}`);
        skip(needsRoot && !isRoot, 'needs root');
        const dir = join(box.dir, `case-${index}`);
        await mkdir(dir);
        await run(placeIn(box, dir));
      });
    }

    if (!driver) return;

    // The kernel answers most of the cases' reads from its caches. This asks the store for all that they left.
    test('what the cases left is the same in a checkpoint, after a rollback, unmounted and mounted again', async () => {
      const details: TreeDetail[] = ['mtime', 'xattrs', 'owner', 'links'];
      const tree = async (root = '.') => {
        const found = await box.tree(join(box.dir, root), details);
        return driver === 'kernel' ? found : toMilliseconds(found);
      };
      await box.sh('touch marker; ck left');
      const left = await tree();
      expect(await tree('.epochfs/checkpoints/left')).toEqual(left);

      await box.sh('find . -mindepth 1 -delete; rb left');
      expect(await tree()).toEqual(left);

      await box.unmount();
      expect(await tree()).toEqual(left);

      await box.mount(...flags);
      expect(await tree()).toEqual(left);
    });
  });
}
