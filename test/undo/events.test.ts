/** The inotify events of a rollback or a revert, as the kernel hands them over. */
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import {
  count,
  DROP_INHERITED_MOUNTS,
  mounted,
  needsRoot,
  scratch,
  ordinaryUser,
  type Sandbox,
  sharedFixture,
} from '../support/index.js';

/** Watches the paths, runs the command, and reports what can be read at once, as "WATCHED EVENT NAME". */
async function eventsOf(box: Sandbox, watched: string, command: string): Promise<string[]> {
  const [events] = await box.python(`
    import subprocess
    kinds = {0x2: "modify", 0x4: "attrib", 0x40: "moved-from", 0x80: "moved-to", 0x100: "create", 0x200: "delete",
             0x400: "delete-self", 0x800: "move-self"}
    watcher = checked(libc.inotify_init1(os.O_NONBLOCK))
    paths = {checked(libc.inotify_add_watch(watcher, path.encode(), sum(kinds))): path for path in "${watched}".split()}
    subprocess.run(${JSON.stringify(command)}, shell=True, check=True, stdout=sys.stderr)
    data, at, events = os.read(watcher, 1 << 26), 0, []
    while at < len(data):
      watch, mask, _, length = struct.unpack_from("iIII", data, at)
      name = data[at + 16:at + 16 + length].rstrip(b"\\0").decode()
      at += 16 + length
      if mask == 0x4000: events.append("overflow")
      elif mask & 0xfff: events.append(f"{paths[watch]} {kinds[mask & 0xfff]} {name}".strip())
    report(events)`);
  return events as string[];
}

const DETAILS = ['mtime', 'inode', 'links'] as const;

describe.each(['rollback', 'revert'])('when a %s returns', (command) => {
  const fixture = sharedFixture();

  test('every event is there to be read', async () => {
    const { box, ws, sh } = fixture();
    await sh(`
      mkdir deep back dir; echo 1 | tee changed saved added moved deep/changed back/f dir/f; ln -s f link; mkfifo pipe
      ck $a; echo 2 | tee changed deep/changed removed dir/f; sed -i s/1/2/ saved
      rm -r added back link pipe; mv moved away; mv dir other; mkdir gone; echo >gone/f`);
    const events = await eventsOf(
      box,
      '. deep changed saved removed away gone gone/f other',
      `epochfs ${command} $a`,
    );
    expect(events.sort()).toEqual(
      [
        ...['removed', 'away', 'gone', 'other'].map((name) => `. delete ${name}`),
        ...['added', 'back', 'link', 'pipe', 'dir', 'saved'].map((name) => `. create ${name}`),
        ...[
          '. modify changed',
          '. modify saved',
          '. moved-to moved',
          'deep modify changed',
          'other modify f',
        ],
        ...['changed modify', 'away move-self', 'gone delete-self'],
        ...['saved', 'removed', 'gone/f'].flatMap((path) => [`${path} modify`, `${path} delete-self`]),
      ].sort(),
    );
    expect(await sh('ls -A . .epochfs; cat moved saved dir/f')).toBe(
      '.:\nadded\nback\nchanged\ndeep\ndir\nlink\nmoved\npipe\nsaved\n\n.epochfs:\ncheckpoints\n1\n1\n1\n',
    );
    if (command === 'rollback') expect((await ws.status()).unsaved).toBe(false);
  });

  test('a program that keeps looking at the names hides no event', async () => {
    const { box, sh } = fixture();
    await sh('touch added; ck $a; rm added; touch removed');
    await box
      .startPython('print("ready")\nwhile True: os.path.exists("added"), os.path.exists("removed")')
      .printed('ready');
    expect(await eventsOf(box, '.', `epochfs ${command} $a`)).toEqual(['. delete removed', '. create added']);
  });

  test('whoever stands in a directory that went finds it removed, and in its old place', async () => {
    const { sh } = fixture();
    const seen = await sh(`
      mkdir top; touch top/kept; ck $a; mkdir -p top/gone/in; cd top/gone/in; epochfs ${command} $a -w "$W" >&2
      /bin/pwd || echo removed; stat -c %h . ..; ls -A ../..`);
    expect(seen).toBe('removed\n0\n0\nkept\n');
  });
});

describe('on one mount', () => {
  const fixture = sharedFixture();
  const write = (box: Sandbox, files: number, text: string) =>
    box.python(`for n in range(${files}): open(f"d/{n}", "w").write("${text}")`);

  test('the watches of a directory that is replaced end, and then the other is created', async () => {
    const { box, sh } = fixture();
    await sh('mkdir -p out/in/deep; ck $a; rm -r out; mkdir -p out/in/deep');
    const events = await eventsOf(box, '. out out/in/deep', 'epochfs rollback $a');
    expect(events.pop()).toBe('. create out');
    expect(events.sort()).toEqual(['out delete-self', 'out/in/deep delete-self']);
  });

  test('many events all come before the command returns, and change nothing', async () => {
    const { box, sh, a } = fixture();
    const files = count('EVENTS', 1100, 12_000);
    await sh('mkdir d');
    await write(box, files, '1');
    await sh('ck $a');
    const before = await box.tree(box.dir, [...DETAILS]);
    await write(box, files, '2');
    expect(new Set(await eventsOf(box, 'd', `epochfs rollback ${a}`)).size).toBe(files);
    expect(await box.tree(box.dir, [...DETAILS])).toEqual(before);
  });

  test('a watcher that reads too late is told of the overflow', async () => {
    const { box, sh } = fixture();
    const limit = Number(readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'));
    // One file under many names, each of which is an event for the directory and one for the file.
    await sh('mkdir d; echo 1 >f');
    await box.python(`for n in range(${limit / 2 + 1}): os.link("f", f"d/{n}")`);
    await sh('ck $a; echo 2 >f');
    const events = await eventsOf(box, 'd f', 'epochfs rollback $a');
    expect([events.length, events.at(-1)]).toEqual([limit + 1, 'overflow']);
  });
});

test('in a directory that its owner may not write to, watchers are still told to look', async () => {
  const box = await ordinaryUser();
  await box.mount();
  await box.sh(`
    mkdir d; touch d/added f; chmod 555 d; ck a
    chmod 755 d; rm d/added; touch d/removed; chmod 555 d; mv f g`);
  const events = await eventsOf(box, 'd g', 'epochfs rollback a');
  expect(events.sort()).toEqual(['d modify', 'd modify added', 'g move-self']);
});

test('a watcher that the server cannot see gets many events too', async (context) => {
  needsRoot(context);
  const box = scratch();
  await box.sh('touch $(seq 1100)');
  const inside = `${DROP_INHERITED_MOUNTS}; epochfs mount "$W"; cd "$W"; epochfs checkpoint a; touch *
    echo ready; read; epochfs rollback a; read`;
  const namespace = box.spawn(['unshare', '--pid', '--fork', '--mount-proc', 'bash', '-c', inside]);
  await namespace.printed('ready');
  const watcher = box.startPython(`
    watcher = checked(libc.inotify_init())
    checked(libc.inotify_add_watch(watcher, b"/proc/${namespace.pid}/root${box.dir}", 0x2))
    print("ready")
    report(len({os.read(watcher, 32)[16:] for _ in range(1100)}))`);
  await watcher.printed('ready');
  namespace.send();
  expect(await watcher.output()).toBe('ready\n1100\n');
});

test('a file of another filesystem that is mounted over a name is not touched', async (context) => {
  needsRoot(context);
  const box = await mounted();
  const seen = await box.sh(`
    echo 1 >f; ck a >&2; echo 2 >f; touch -d @1000 $T/other; mount --bind $T/other f
    rb a >&2; umount f; stat -c %Y $T/other; cat f`);
  expect(seen).toBe('1000\n1\n');
});

describe('a helper that fails', () => {
  /** Has `signal` sent to every helper at its first touch. */
  async function rollBackWith(signal: string): Promise<void> {
    const box = await mounted();
    await box.sh('echo 1 >f; ck a; echo 2 >f');
    const { server_pid: serverPid, log_path: log } = await box.status();
    // The server sets the times of the originals with the same call.
    const inject = ['-P', `${box.dir}/f`, '-e', 'trace=utimensat', '-e', `inject=utimensat:signal=${signal}`];
    const tracer = box.spawn([
      'bash',
      '-c',
      'exec strace -f "$@" 2>&1',
      'bash',
      '-p',
      `${serverPid}`,
      ...inject,
    ]);
    await tracer.printed('attached');
    expect(await box.sh('rb a >&2; cat f')).toBe('1\n');
    expect(readFileSync(log, 'utf8')).toContain('cannot tell file watchers');
    tracer.kill();
    await tracer.result();
    await box.sh('echo 3 >f');
    expect(await eventsOf(box, '.', 'epochfs rollback a')).toEqual(['. modify f']);
  }

  test('by dying does not stop the command', () => rollBackWith('SIGKILL'));

  test('by standing still does not stop the command', () => rollBackWith('SIGSTOP'));
});
