import { beforeEach, describe, expect, test } from 'vitest';
import {
  asUser,
  DROP_INHERITED_MOUNTS,
  needsRoot,
  ordinaryUser,
  type Sandbox,
  sharedServer,
} from '../support/index.js';

test('an ordinary user mounts, checkpoints, rolls back and unmounts', async () => {
  const box = await ordinaryUser();
  await box.sh('mkdir -p d/locked; echo 1 >d/locked/f; chmod 444 d/locked/f; chmod 555 d/locked; ln -s d l');
  const before = await box.tree(box.dir, ['mtime', 'owner']);
  await box.mount();
  expect(await box.status()).toMatchObject({ mounted: true, driver: 'kernel' });
  expect(await box.sh('findmnt -no FSTYPE,OPTIONS "$W"')).toMatch(/^fuse\.epochfs .*user_id=[1-9]/);

  await box.sh('ck a; chmod -R u+w .; find . -mindepth 1 -delete; rb a');
  expect(await box.tree(box.dir, ['mtime', 'owner'])).toEqual(before);
  expect((await box.trySh('echo 2 >d/locked/f')).stderr).toContain('Permission denied');

  // Unlike root, the user cannot write these back without first opening up their modes.
  await box.sh(`
    chmod u+w d/locked d/locked/f; echo 2 >d/locked/f; echo new >d/locked/g; setfattr -n user.k -v 1 d/locked/g
    chmod 400 d/locked/*; chmod 500 d/locked`);
  const edited = await box.tree(box.dir, ['mtime', 'owner', 'xattrs']);
  await box.unmount();
  expect((await box.trySh('findmnt "$W"')).code).toBe(1);
  expect(await box.tree(box.dir, ['mtime', 'owner', 'xattrs'])).toEqual(edited);
});

test("an ordinary user's mapped writes are captured by a checkpoint", async () => {
  const box = await ordinaryUser();
  await box.mount();
  const seen = await box.python(`
    view = mmap.mmap(create("f", b"."), 1)
    view[:] = b"A"
    os.system("epochfs checkpoint a >&2")
    report(read(".epochfs/checkpoints/a/f"))`);
  expect(seen).toEqual(['A']);
});

test('a file that the user cannot read stops the mount, by name, with nothing moved', async () => {
  const box = await ordinaryUser();
  await box.sh('echo 1 >f; echo 2 >unreadable; chmod 0 unreadable');
  expect(await box.epochfs('mount', box.dir)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('unreadable'),
  });
  expect(await box.sh('ls -A; stat -c %a unreadable')).toBe('f\nunreadable\n0\n');
});

describe('a container', () => {
  beforeEach(needsRoot);
  const server = sharedServer();

  /** Runs a script as another user, in a mount namespace where the workspace is bound at `$T/inside`. */
  const container = (box: Sandbox, script: string) => {
    const enter = `
      mkdir -p "$T/inside"; mount --bind "$W" "$T/inside"
      ${DROP_INHERITED_MOUNTS}
      exec ${asUser(1234).join(' ')} bash -c "$0"`;
    return box.spawn(['unshare', '--mount', 'bash', '-ec', enter, `cd "$T/inside" || exit; ${script}`]);
  };
  const FILES = 'echo public >public; echo secret >secret; chmod 600 secret; mkdir -m 777 shared';

  test('is kept out without --allow-other', async () => {
    const box = await server.mounted(FILES);
    const result = await container(box, 'cat public').result();
    expect(result).toMatchObject({ stdout: '', stderr: expect.stringContaining('Permission denied') });
  });

  test('works with --allow-other, within the modes, and sees a rollback', async () => {
    const box = await server.mounted(FILES, { allowOther: true });
    await box.sh('ck a');
    const guest = container(
      box,
      `cat public; cat secret || echo no read; echo x >public || echo no write; touch new || echo no create
      cat .epochfs/checkpoints/a/secret || echo no old read
      echo mine >shared/f; stat -c %u shared/f; echo waiting; read; cat shared/f || echo gone`,
    );
    await guest.printed('waiting');
    await box.sh('rb a');
    guest.send();
    expect(await guest.output()).toBe(
      'public\nno read\nno write\nno create\nno old read\n1234\nwaiting\ngone\n',
    );
  });

  test('never has a write accepted and then dropped after an unmount on the host', async () => {
    const box = await server.mounted(FILES, { allowOther: true });
    const guest = container(box, 'cd /; echo waiting; read; echo late >"$T/inside/shared/f"');
    await guest.printed('waiting');
    const unmount = await box.epochfs('unmount', box.dir);
    expect([0, 1]).toContain(unmount.code);
    guest.send();
    const accepted = (await guest.result()).code === 0;
    expect(await box.sh('ls shared')).toBe(accepted ? 'f\n' : '');
  });
});
