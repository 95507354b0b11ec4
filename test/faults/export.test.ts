import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  DROP_INHERITED_MOUNTS,
  mounted,
  needsRoot,
  openWorkspace,
  type TreeDetail,
} from '../support/index.js';
import { reboot } from './damage.js';

const DETAILS: TreeDetail[] = ['mtime', 'xattrs', 'owner', 'links'];
const CONTENT = `
  mkdir -p d/e locked; echo one >d/f; ln d/f twin; ln -s /nowhere link; mkfifo pipe; echo x >locked/x
  touch $'n\\xfe' $'a\\nb'; truncate -s 1G sparse; echo end >>sparse; truncate -s 3M sparse; echo end >>sparse
  setfattr -n user.k -v value d/f; chmod 4755 d/f; chmod 555 locked`;

test('copies a checkpoint and the live tree exactly, and refuses a destination that is not free', async () => {
  const box = await mounted();
  const workspace = await openWorkspace(box);
  await box.sh(`${CONTENT}; mkdir .epochfs/checkpoints/first; ln -s "$W" "$T/way-in"; touch "$T/file"`);
  const first = await box.tree(box.dir, DETAILS);
  await box.sh('echo two >>twin; rm link');
  expect(await workspace.export('fir', join(box.tmp, 'new/a'))).toMatchObject({
    ok: true,
    ref: 'first',
    warnings: [],
  });
  expect(await box.tree(join(box.tmp, 'new/a'), DETAILS)).toEqual(first);
  await box.sh('epochfs export -w "$W" live b', { cwd: box.tmp });
  expect(await box.tree(join(box.tmp, 'b'), DETAILS)).toEqual(await box.tree(box.dir, DETAILS));
  expect(Number(await box.sh('stat -c %b "$T/b/sparse"'))).toBeLessThan(100);

  const taken = [
    join(box.tmp, 'b'),
    join(box.tmp, 'file'),
    join(box.home, 'x'),
    join(box.dir, 'x'),
    join(box.tmp, 'way-in/x'),
  ];
  for (const destination of taken)
    await expect(workspace.export('first', destination)).rejects.toMatchObject({ code: 'INVALID_PATH' });
  expect(await box.tryJson('export', 'nothing', join(box.tmp, 'c'))).toMatchObject({
    code: 1,
    error: { code: 'CHECKPOINT_NOT_FOUND' },
  });
  await box.sh('test ! -e x -a ! -e "$T/c" -a ! -e "$EPOCHFS_HOME/x"');
});

test('needs neither FUSE nor a running server', async (context) => {
  needsRoot(context);
  const box = await mounted();
  await box.sh(CONTENT);
  const tree = await box.tree(box.dir, DETAILS);
  await reboot(box);
  const script = `${DROP_INHERITED_MOUNTS}; mount --bind /dev/null /dev/fuse; epochfs export -w "$W" live "$T/copy"`;
  await box.spawn(['unshare', '--mount', 'sh', '-ec', script]).output();
  expect(await box.tree(join(box.tmp, 'copy'), DETAILS)).toEqual(tree);
});
