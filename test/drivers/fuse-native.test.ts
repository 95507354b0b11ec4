import { describe, expect, onTestFinished, test } from 'vitest';
import {
  isRoot,
  killIfAlive,
  mounted,
  needsRoot,
  ordinaryUser,
  projectRoot,
  type Sandbox,
  scratch,
  sharedMount,
} from '../support/index.js';

const FUSE_NATIVE = ['--driver', 'fuse-native'];
const REMOUNTED = {
  mounted: true,
  driver: 'fuse-native',
  problem: expect.stringContaining('mounted afresh'),
};

describe('on one mount,', () => {
  const mount = sharedMount(...FUSE_NATIVE, ...(isRoot ? ['--allow-other'] : []));

  test('the type is fuse.epochfs, and status names the driver', async () => {
    expect(await mount().sh('findmnt -no FSTYPE "$W"')).toBe('fuse.epochfs\n');
    expect(await mount().status()).toMatchObject({ mounted: true, driver: 'fuse-native' });
  });

  test('each time is set apart from the other, so tar keeps mtimes', async () => {
    const seen = await mount().sh(`
      touch f; touch -ad @100.5 f; touch -md @200.25 f; stat -c '%.3X %.3Y' f
      mkdir out; tar -c f | tar -xC out; stat -c %Y out/f`);
    expect(seen).toBe('100.500 200.250\n200\n');
  });

  test('a held file reads its old bytes straight after a rollback that keeps its size', async () => {
    const seen = await mount().python(`
      fd = create("f", b"old")
      view = mmap.mmap(fd, 3, prot=mmap.PROT_READ)
      os.system("epochfs checkpoint $a >&2")
      os.pwrite(fd, b"new", 0); report(os.pread(fd, 9, 0), view[:])
      os.system("epochfs rollback $a >&2")
      report(os.pread(fd, 9, 0), view[:])`);
    expect(seen).toEqual(['new', 'new', 'old', 'old']);
  });

  test.each([
    ['replaced', 'write("d/next", b"second"); os.rename("d/next", "d/f")', 'd/f'],
    [
      'in a directory that was replaced',
      'os.rename("d", "e"); os.mkdir("d"); write("d/f", b"second")',
      'd/f',
    ],
    ['in a directory that was a file', 'os.unlink("g"); os.mkdir("g"); write("g/f", b"second")', 'g/f'],
  ])(
    'a held file that was %s never mixes with what a rollback puts in its place',
    async (_, change, path) => {
      const seen = await mount().python(`
      os.mkdir("d"); write("d/f", b"first"); write("g", b"file")
      os.system("epochfs checkpoint $a >&2")
      ${change}
      fd = os.open("${path}", os.O_RDWR)
      view = mmap.mmap(fd, 0)
      os.system("epochfs rollback $a >&2")
      other = os.open("d/f", os.O_RDWR)
      view[0:1] = b"S"; view.flush(); os.pwrite(fd, b"!", 6)
      report(os.pread(other, 9, 0), os.pread(fd, 9, 0), uncached("d/f"), read("g"), os.listdir("d"))`);
      expect(seen).toEqual(['first', 'Second!', 'first', 'file', ['f']]);
    },
  );

  test('a held file whose name a rollback undoes is still that file', async () => {
    const seen = await mount().sh(`
      echo 1 >f; ck $a >&2; mv f g; exec 3>>g; rb $a >&2; echo other >g; echo 2 >&3; cat f g; stat -Lc %h /dev/fd/3`);
    expect(seen).toBe('1\n2\nother\n1\n');
  });

  test('a held old file does not hide a new checkpoint of the same name', async () => {
    const seen = await mount().sh(`
      old=.epochfs/checkpoints/$a/f
      echo 1 >f; ck $a >&2; exec 3<$old; epochfs delete $a >&2; echo 2 >f; ck $a >&2; cat $old`);
    expect(seen).toBe('2\n');
  });

  test('no stand-in for an open file is ever seen or recorded, and such a name is free for users', async () => {
    const box = mount();
    const seen = await box.sh(`
      mkdir d e; echo 1 >d/removed; echo 2 >d/replaced; echo 3 >new; echo 4 >held; ck $a >&2
      exec 3<d/removed 4<d/replaced 5<held; rm d/removed; mv new d/replaced; mv held .fuse_hidden0000000100000001
      ck $b >&2; find . .epochfs/checkpoints/$b -type f -printf '%P\\n' | sort -u
      rm d/replaced; mv -T e d; cat <&3; cat <&4; exec 5<&-; LC_ALL=C ls -A`);
    expect(seen).toBe('.fuse_hidden0000000100000001\nd/replaced\n1\n2\n.fuse_hidden0000000100000001\nd\n');
  });

  test('appends through two names of a file lose nothing, and a reader of either sees them', async () => {
    const seen = await mount().python(`
      import time
      reader = create("a", b"0"); os.link("a", "b"); os.pread(reader, 9, 0)
      logs = [os.open(name, os.O_WRONLY | os.O_APPEND) for name in "ab"]
      for n in range(1, 5): os.write(logs[n % 2], b"%d" % n)
      os.pwrite(os.open("b", os.O_WRONLY), b"X", 0)
      while os.pread(reader, 9, 0) != b"X1234": time.sleep(0.01)
      report(read("a"))`);
    expect(seen).toEqual(['X1234']);
  });

  test('what the driver cannot do is refused, and changes nothing', async () => {
    const seen = await mount().python(`
      fd = create("a", b"A"); write("b", b"B")
      acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in
          [(1, 6, -1), (2, 0, 1234), (4, 4, -1), (16, 4, -1), (32, 4, -1)])
      report(attempt(fallocate, fd, PUNCH_HOLE | KEEP_SIZE, 0, 1), attempt(renameat2, "a", "b", RENAME_EXCHANGE))
      report(attempt(os.open, ".", os.O_TMPFILE | os.O_RDWR), attempt(os.setxattr, "a", "system.posix_acl_access", acl))
      report(attempt(os.symlink, b"\\xff" * 2049, "long"), attempt(os.symlink, b"\\xff" * 2048, "l"))
      report(os.readlink(b"l") == b"\\xff" * 2048, read("a"), read("b"), sorted(os.listdir()))`);
    expect(seen).toEqual([
      ...['ENOTSUP', 'EINVAL', 'ENOTSUP', 'ENOTSUP', 'ENAMETOOLONG', 'ok'],
      ...[true, 'A', 'B', ['a', 'b', 'l']],
    ]);
  });

  test('forty callers at once, which makes libfuse start and end threads, each get their own file', async (context) => {
    needsRoot(context);
    const wrong = await mount().python(`
      os.mkdir("d"); os.chmod("d", 0o777)
      for uid in range(1000, 1040):
          if os.fork() == 0:
              with user(uid):
                  for n in range(5): write(f"d/{uid}-{n}", b"%d" % uid); os.utime(f"d/{uid}-{n}", (0, uid))
              os._exit(0)
      for _ in range(40): os.wait()
      for uid in range(1000, 1040):
          for path in (f"d/{uid}-{n}" for n in range(5)):
              if {os.stat(path).st_uid, os.stat(path).st_mtime, int(read(path))} != {uid}: report(path)`);
    expect(wrong).toEqual([]);
  });

  test("another user's write or truncate clears setuid", async (context) => {
    needsRoot(context);
    const modes = await mount().python(`
      for change in lambda: os.write(os.open("f", os.O_WRONLY), b"x"), lambda: os.truncate("f", 1):
          write("f", b"program"); os.chmod("f", 0o6777)
          with user(1234): change()
          report(mode("f"))`);
    expect(modes).toEqual(['777', '777']);
  });
});

test('inode numbers and exact times last across mounts and drivers', async () => {
  const box = await mounted('', ...FUSE_NATIVE);
  const numbers = await box.sh('mkdir d; touch -d @-5.123456789 d/f; stat -c %i d d/f');
  await box.unmount();
  await box.mount();
  expect(await box.sh('stat -c %i d d/f; stat -c %.9Y d/f')).toBe(`${numbers}-5.123456789\n`);
});

test('after a forced unmount a held file takes no write that would be dropped', async () => {
  const box = await mounted('echo 1 >f', ...FUSE_NATIVE);
  const holder = box.start('exec 3>>f; cd /; echo ready; read; echo late >&3');
  await holder.printed('ready');
  await box.unmount('--force');
  holder.send();
  // Which error it is depends on whether the server is exiting at that moment.
  expect((await holder.result()).stderr).toMatch(/not connected|connection abort|Input\/output error/);
  expect(await box.sh('cat f')).toBe('1\n');
});

test('an unmount by hand is noticed, and mount recovers', async () => {
  const box = await mounted('', ...FUSE_NATIVE);
  const { server_pid } = await box.sh('echo 1 >f').then(() => box.status());
  await box.sh(`fusermount3 -u "$W"; tail --pid ${server_pid} -s 0.05 -f /dev/null`, { cwd: box.tmp });
  await box.mount();
  expect(await box.status()).toMatchObject({ mounted: true, driver: 'fuse-native' });
  expect(await box.sh('cat f')).toBe('1\n');
});

test('a helper process that outlives its server touches nothing, and holds no descriptor of the mount', async () => {
  const box = await mounted('', ...FUSE_NATIVE);
  const holder = box.start(
    'echo 1 >f; touch marker; ck a; rm marker; echo 2 >g; mv g f; exec 3<f; mkdir .epochfs/checkpoints/b 4<>f; echo ready; read',
  );
  await holder.printed('ready');
  const { server_pid } = await box.status();
  const helper = Number(
    await box.sh(`cat /proc/[0-9]*/stat 2>/dev/null | awk '$4 == ${server_pid} { print $1 }' || true`),
  );
  expect(await box.sh(`ls -l /proc/${helper}/fd`)).not.toContain('/dev/fuse');

  // The rollback asks it to unlink `f`, which it reads only when another server has mounted.
  process.kill(helper, 'SIGSTOP');
  onTestFinished(() => killIfAlive(helper));
  box.start('rb a -w "$W"', { cwd: box.tmp });
  await box.sh('until [ -e marker ]; do sleep 0.05; done; sleep 0.2');
  holder.kill();
  process.kill(server_pid, 'SIGKILL');
  await expect.poll(() => box.status().catch(() => {}), { timeout: 20_000 }).toMatchObject(REMOUNTED);
  await box.sh(
    `kill -CONT ${helper}; while grep -qs '^State:.[^Z]' /proc/${helper}/status; do sleep 0.05; done`,
  );
  expect(await box.sh('cat f')).toBe('1\n');
});

describe('an ordinary user', () => {
  test('mounts through fusermount3, and rolls back under files that only a descriptor reaches', async () => {
    const box = await ordinaryUser();
    await box.mount(...FUSE_NATIVE);
    expect(await box.sh('findmnt -no FSTYPE,OPTIONS "$W"')).toMatch(/^fuse\.epochfs .*user_id=[1-9]/);
    const seen = await box.python(`
      os.mkdir("d"); fd = create("d/f", b"."); view = mmap.mmap(fd, 1)
      os.chmod("d/f", 0); os.chmod("d", 0)
      view[:] = b"A"; os.system("epochfs checkpoint a >&2")
      view[:] = b"B"; os.system("epochfs rollback a >&2")
      report(view[:], attempt(read, "d/f"), os.fstat(fd).st_uid == os.getuid())
      os.chmod("d", 0o700); os.chmod("d/f", 0o600)`);
    expect(seen).toEqual(['A', 'EACCES', true]);
    await box.unmount();
    expect(await box.sh('findmnt "$W" || cat d/f')).toBe('A');
  });

  test('is told what --allow-other needs', async ({ skip }) => {
    const box = await ordinaryUser();
    skip(
      (await box.trySh('grep -q ^user_allow_other /etc/fuse.conf')).code === 0,
      '/etc/fuse.conf has user_allow_other',
    );
    await box.sh('echo 1 >f');
    const { code, stderr } = await box.epochfs('mount', box.dir, ...FUSE_NATIVE, '--allow-other');
    expect([code, stderr]).toEqual([1, expect.stringContaining('add the line user_allow_other')]);
    expect(await box.sh('ls -A')).toBe('f\n');
  });
});

test.each([
  ['the user of the tests', async () => scratch()],
  ['an ordinary user', ordinaryUser],
])('a killed server hangs no caller of %s, loses no write, and is replaced', async (_, sandbox) => {
  const box = await sandbox();
  await box.mount(...FUSE_NATIVE);
  const writer = box.startPython(`
    held, fd, count = create("held"), create("log"), 0
    os.mkdir(".epochfs/checkpoints/a")
    while attempt(os.write, fd, b"x") == "ok":
        count += 1
        if count == 100: print("writing")
    print(count)`);
  await writer.printed('writing');
  const { server_pid } = await box.status();
  // The pause leaves a request waiting.
  await box.sh(`kill -STOP ${server_pid}; sleep 0.1; kill -KILL ${server_pid}`, { cwd: box.tmp });
  const acknowledged = Number((await writer.output(10_000)).split('\n').at(-2));

  await expect.poll(() => box.status().catch(() => {}), { timeout: 20_000 }).toMatchObject(REMOUNTED);
  expect(Number(await box.sh('wc -c <log'))).toBeGreaterThanOrEqual(acknowledged);
  expect(await box.sh('rb a >&2; wc -c <log')).toBe('0\n');
});

/** Makes the sandbox run a copy of the built package that lacks these parts. */
async function installWithout(box: Sandbox, ...parts: string[]): Promise<void> {
  await box.sh(
    `mkdir -p "$T/package/node_modules"; cd "$T/package"
    cp -a "$FROM"/{package.json,dist,native} .; ln -s "$FROM"/node_modules/* node_modules
    rm -r ${parts.join(' ')}; ln -sf "$PWD/dist/bin/epochfs.cjs" "$W/../bin/epochfs"`,
    { env: { FROM: projectRoot } },
  );
}

test('without the addon neither driver mounts, nothing is left behind, and the advice works', async () => {
  const box = scratch();
  await installWithout(box, 'native/prebuilt');
  await box.sh('echo 1 >f');
  const advice = /install a C compiler.*`(sh .*build\.sh)`/;
  for (const flags of [[], ['--driver', 'fuse-native']]) {
    const { code, stderr } = await box.epochfs('mount', box.dir, ...flags);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/addon cannot be loaded/)]);
    expect(stderr).toMatch(advice);
  }
  expect(await box.sh('ls -A')).toBe('f\n');
  expect(JSON.parse((await box.epochfs('status', '--json')).stdout).workspaces).toEqual([]);

  const { checks } = JSON.parse((await box.epochfs('doctor', '--json')).stdout);
  const { status, fix } = checks.find(({ name }) => name === 'native addon');
  expect(status).toBe('failed');
  await box.sh(advice.exec(fix)![1]);
  await box.mount();
  expect(await box.status()).toMatchObject({ mounted: true, driver: 'kernel' });
});

test('without the optional package it is refused by name, and the kernel driver still works', async () => {
  const box = scratch();
  await installWithout(box, 'node_modules/fuse-native');
  await box.sh('echo 1 >f');
  const { code, stderr } = await box.epochfs('mount', box.dir, ...FUSE_NATIVE);
  expect([code, stderr]).toEqual([1, expect.stringContaining('needs the optional package fuse-native')]);
  expect(await box.sh('ls -A')).toBe('f\n');
  await box.mount();
  expect(await box.status()).toMatchObject({ mounted: true, driver: 'kernel' });
});
