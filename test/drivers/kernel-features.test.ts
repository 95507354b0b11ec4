import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { FEATURES } from '../../src/fuse/kernel/features.js';
import { needsLongRun, isRoot, needsRoot, openWorkspace, Sandbox, scratch } from '../support/index.js';

const AFTER_LINUX_5_15 = ['init_ext', 'tmpfile', 'expire_only', 'statx', 'resend', 'procmap_query'];

/** Fills every cache, changes the tree, and checks it after each rollback. It asks the test for those. */
const WORKLOAD = `
    def ask(what): print(what); input()
    def same(seen, expected): assert seen == expected, (seen, expected)
    def state():
        paths = "big d d/f d/sub e e/f l log new twin".split()
        def see(path):
            if not os.path.lexists(path): return None
            info = os.lstat(path)
            content = os.readlink(path) if path == "l" else sorted(os.listdir(path)) if os.path.isdir(path) else hash(read(path))
            return content, info.st_ino, info.st_mode, info.st_nlink, info.st_size, os.listxattr(path, follow_symlinks=False)
        return {path: see(path) for path in paths}, sorted(os.listdir()), len(os.listdir("many"))

    os.umask(0o027); os.makedirs("d/sub"); os.mkdir("many"); os.symlink("d/f", "l")
    for n in range(150): os.mknod(f"many/{n}")
    big = os.urandom(MIB + 5000)
    write("big", big); write("d/f", b"1"); write("log", b"A"); os.link("d/f", "twin"); os.setxattr("twin", "user.k", b"v")
    same([mode("d"), mode("log"), uncached("big") == big, os.getxattr("d/f", "user.k")], ["750", "640", True, b"v"])
    aligned = mmap.mmap(-1, 8192)
    os.preadv(os.open("big", os.O_RDONLY | os.O_DIRECT), [aligned], 0); same(aligned[:], big[:8192])
    log, held, inside = os.open("log", os.O_WRONLY | os.O_APPEND), os.open("big", os.O_RDWR), os.open("d", os.O_RDONLY)
    view = mmap.mmap(create("mapped", b"."), 1)
    view[:] = b"A"
    before = state()
    ask("checkpoint")

    view[:] = b"B"; os.write(log, b"BBB"); os.pwrite(held, b"changed", 0); os.removexattr("twin", "user.k")
    os.rmdir("d/sub"); os.rename("d", "e"); os.unlink("l"); os.symlink("e/f", "l"); os.chmod("twin", 0o600)
    for entry in os.scandir("many"): os.unlink(entry.path)
    away, unlinked = create("new", b"away"), create("unlinked", b"kept"); os.unlink("unlinked")
    after = state()
    ask("back")
    same(state(), before)
    same([view[:], os.pread(held, 7, 0), sorted(os.listdir(inside))], [b"A", big[:7], ["f", "sub"]])
    same([uncached(f"/proc/self/fd/{fd}") for fd in (away, unlinked)], [b"away", b"kept"])
    os.write(log, b"late"); write("d/sub/usable"); same(uncached("log"), b"Alate")
    ask("forth")
    same([state(), view[:]], [after, b"B"])

    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in
        [(1, 6, -1), (2, 4, 1234), (4, 4, -1), (16, 4, -1), (32, 0, -1)])
    print(attempt(os.open, ".", os.O_TMPFILE | os.O_RDWR), attempt(os.setxattr, "log", "system.posix_acl_access", acl))`;

const ANOTHER_USER_WRITES = `
    os.chmod(".", 0o755); write("setuid"); os.chmod("setuid", 0o4777)
    with user(1234): os.write(os.open("setuid", os.O_WRONLY), b"x")
    report(mode("setuid"))`;

/** Returns the features that the server then agreed on. */
async function mountWithout(box: Sandbox, disabled: string[]): Promise<string[]> {
  box.env.EPOCHFS_DISABLE_FEATURES = disabled.join(',');
  await box.mount('--driver', 'kernel', ...(isRoot ? ['--allow-other'] : []));
  const line = await box.sh(`grep -rh --include '*.log' '"negotiated"' "$EPOCHFS_HOME"`);
  return JSON.parse(line).features;
}

describe.each([
  ...FEATURES.map((feature): [string, string[]] => [feature, [feature]]),
  ['what Linux 5.15 lacks', AFTER_LINUX_5_15],
  ['any feature', FEATURES],
])('the kernel driver without %s', (_, disabled) => {
  let box: Sandbox;
  let features: string[];
  beforeEach(async (context) => {
    if (disabled.length === 1) needsLongRun(context);
    features ??= await mountWithout((box = new Sandbox()), disabled);
  });
  afterAll(() => box?.dispose());

  test('no cache outlives a rollback', async () => {
    expect(features.filter((feature) => disabled.includes(feature))).toEqual([]);

    const workspace = await openWorkspace(box);
    const job = box.startPython(WORKLOAD);
    const on = async (word: string, action: () => Promise<{ saved?: string }>) => {
      await job.printed(word);
      return action().finally(() => job.send());
    };
    await on('checkpoint', () => workspace.checkpoint({ name: 'a' }));
    const { saved } = await on('back', () => workspace.rollback('a'));
    await on('forth', () => workspace.rollback(saved));
    const [tmpfile, acl] = (await job.output()).trim().split('\n').at(-1)!.split(' ');
    expect(acl).toBe(features.includes('posix_acl') ? 'ok' : 'ENOTSUP');
    // A kernel that is too old refuses it whatever we offer.
    expect(tmpfile).toMatch(features.includes('tmpfile') ? /ok|ENOTSUP/ : /ENOTSUP/);
  });

  test("another user's write clears setuid", async (context) => {
    needsRoot(context);
    expect(await box.python(ANOTHER_USER_WRITES)).toEqual(['777']);
  });
});

test('without resend, a killed server is replaced by a new mount', async () => {
  const box = scratch();
  await mountWithout(box, AFTER_LINUX_5_15);
  const writer = box.start('echo 1 >f; exec 3>log; echo writing; while echo x >&3; do :; done');
  await writer.printed('writing');
  process.kill((await box.status()).server_pid, 'SIGKILL');
  await writer.output(10_000);
  await expect
    .poll(() => box.status().catch(() => {}), { timeout: 20_000 })
    .toMatchObject({ mounted: true, driver: 'kernel', problem: expect.stringContaining('mounted afresh') });
  expect(await box.sh('cat f')).toBe('1\n');
});
