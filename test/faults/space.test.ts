import fs from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Engine } from '../../src/store/engine.js';
import { Edit, MAIN, ROOT } from '../../src/store/index.js';
import { silentLog } from '../support/log.js';
import { count, mounted, needsRoot, openWorkspace, scratch, until } from '../support/index.js';
import { kill, logOf, reboot, volume } from './damage.js';

const LARGE_BYTES = count('LARGE_FILE_MB', 16, 256) << 20;
const fill = (path: string) => `cat /dev/zero >>${path} 2>/dev/null || true`;

test('small overwrites of a large file add little to the store', async () => {
  const box = await mounted();
  const workspace = await openWorkspace(box);
  await box.sh(`head -c ${LARGE_BYTES} /dev/zero >big`);
  const before = (await workspace.status()).storeBytes;
  await box.python(`
    fd = os.open('big', os.O_WRONLY)
    for i in range(50):
      os.pwrite(fd, os.urandom(4096), i * ${Math.floor(LARGE_BYTES / 51)}); os.mkdir(f'.epochfs/checkpoints/c{i}')`);
  expect((await workspace.status()).storeBytes - before).toBeLessThan(3e6);
});

describe('on a small volume', () => {
  beforeEach(needsRoot);

  test('a writer gets ENOSPC, and reading, rollback, checkpoints and removal still work', async () => {
    const box = scratch();
    await volume(box, box.home, 64);
    await box.mount();
    const workspace = await openWorkspace(box);
    await box.sh('echo old >f; echo x >g');
    await workspace.checkpoint({ name: 'a' });
    expect((await box.trySh('cat /dev/urandom >big')).stderr).toContain('No space left on device');
    expect(await box.sh('cat f; rm g; truncate -s 1M big')).toBe('old\n');
    const { saved } = await workspace.rollback('a');
    await workspace.delete(saved);
    await workspace.checkpoint({ name: 'b' });
    expect(await box.sh('ls')).toBe('f\ng\n');
    expect(await workspace.fsck({ deep: true })).toMatchObject({ problems: [] });
  });

  test.each(['tmpfs', 'ext4'] as const)(
    'a store on %s that another program keeps full stays usable, and recovers when space returns',
    async (type) => {
      const box = scratch();
      await volume(box, join(box.tmp, 'disk'), 48, type);
      fs.mkdirSync(join(box.tmp, 'disk/state'));
      fs.symlinkSync(join(box.tmp, 'disk/state'), box.home);
      await box.mount();
      const workspace = await openWorkspace(box);
      await box.sh('echo old >f; touch g{1..300}');
      await workspace.checkpoint({ name: 'a' });
      await box.sh('echo new >f');
      const hog = box.start(`while :; do ${fill('hog')}; echo full; sleep 0.02; done`, {
        cwd: join(box.tmp, 'disk'),
      });
      await hog.printed('full');

      expect((await box.trySh('head -c 1M /dev/zero >big')).stderr).toContain('No space left on device');
      await box.sh('rm g*');
      await workspace.delete((await workspace.rollback('a')).saved);
      // Long enough for the index to be due, and to find no room.
      await box.sh('sleep 1.2; rm g1*');
      expect(await box.python(`report(uncached('f'), len(os.listdir('.')))`)).toEqual(['old\n', 190]);
      await workspace.checkpoint({ name: 'b' });
      expect((await workspace.status()).problem).toContain('disk is full');

      hog.kill();
      await hog.result();
      await box.sh('rm "$T/disk/hog"');
      await until('space', async () => (await box.trySh('echo ok >h')).code === 0);
      expect(await workspace.fsck({ deep: true })).toMatchObject({ problems: [] });
      const tree = await box.tree();
      await reboot(box);
      await box.mount();
      expect(await box.tree()).toEqual(tree);
    },
  );

  test('the index opens again although another program takes the room that was made for it', async () => {
    const box = scratch();
    await volume(box, box.home, 32);
    const store = await Engine.open(join(box.home, 'store'), silentLog);
    onTestFinished(() => store.close());
    const branch = store.state.branch(MAIN);
    const setXattr = (name: string) =>
      store.edit(branch, new Edit().setXattr(ROOT, name, Buffer.alloc(20_000, name)));
    const fillDisk = () =>
      expect(() => fs.appendFileSync(join(box.home, 'hog'), Buffer.alloc(32 << 20))).toThrow('ENOSPC');
    setXattr('user.a');
    await store.flusher.flush();
    setXattr('user.b');
    fillDisk();
    const measured = vi.spyOn(store.space, 'requireRoomForIndex').mockImplementationOnce(fillDisk);
    await store.flusher.flush();
    expect(measured).toHaveBeenCalled();
    expect(store.database.dirtyCount).toBe(0);
  });

  test('a server that dies on a full disk is taken over, and the workspace can be exported and unmounted', async () => {
    const box = scratch();
    await volume(box, box.home, 32);
    await box.mount();
    await box.sh(`touch g{1..300}; echo kept >f; ${fill('"$EPOCHFS_HOME/hog"')}`);
    await kill(box, 'server');
    expect(await box.python(`report(uncached('f'))`)).toEqual(['kept\n']);
    await box.sh(
      `${fill('"$EPOCHFS_HOME/hog"')}; epochfs export live "$T/copy"; ${fill('"$EPOCHFS_HOME/hog"')}`,
    );
    await box.unmount();
    expect(await box.tree()).toEqual(await box.tree(join(box.tmp, 'copy')));
    expect(logOf(box)).not.toContain('crashed');
  });

  test('an unmount that cannot copy back deletes nothing, and a retry works', async () => {
    const box = scratch();
    await volume(box, join(box.tmp, 'disk'), 4);
    const dir = join(box.tmp, 'disk/project');
    await box.sh('mkdir disk/project; echo old >disk/project/f; epochfs mount disk/project', {
      cwd: box.tmp,
    });
    await box.sh(`echo new >f; head -c 2M /dev/urandom >big; ck a; ${fill('"$T/disk/hog"')}`, { cwd: dir });
    const tree = await box.tree(dir);
    const failed = await box.epochfs('unmount', dir, '--forget');
    expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining('insufficient disk space') });
    expect(await box.tree(dir)).toEqual(tree);
    expect(await box.tree(join(dir, '.epochfs/checkpoints/a'))).toEqual(tree);

    await box.sh('rm disk/hog; epochfs unmount disk/project --forget', { cwd: box.tmp });
    expect(await box.tree(dir)).toEqual(tree);
  });

  test('a first mount that does not fit leaves the directory as it was', async () => {
    const box = scratch();
    await volume(box, box.home, 24);
    await box.sh('head -c 20M /dev/urandom >big; echo small >f');
    const tree = await box.tree(box.dir, ['mtime', 'inode']);
    expect(await box.tryJson('mount')).toMatchObject({ code: 1, error: { code: 'NO_SPACE' } });
    expect(await box.tree(box.dir, ['mtime', 'inode'])).toEqual(tree);
    await box.sh('mount -o remount,size=64m "$EPOCHFS_HOME"');
    await box.mount();
    expect(await box.sh('cat f; stat -c %s big')).toBe(`small\n${20 << 20}\n`);
  });
});
