import { describe, expect, test } from 'vitest';
import { count, openWorkspace, sharedMount } from '../support/index.js';

const mount = sharedMount();

describe('a shell', () => {
  test('keeps its directory through a rollback', async () => {
    const box = mount();
    const seen = await box.sh('mkdir d; cd d; ck $a >&2; touch x; rb $a >&2; /bin/pwd; touch y; ls');
    expect(seen).toBe(`${box.dir}/d\ny\n`);
  });

  test('keeps its directory when a rollback changes those above it', async () => {
    const box = mount();
    const seen = await box.sh(`
      mkdir -p p/d; cd p/d; ck $a >&2; chmod 700 ..; touch ../x ../../y; rb $a >&2; /bin/pwd; ls ..`);
    expect(seen).toBe(`${box.dir}/p/d\nd\n`);
  });

  test('finds a removed directory usable when it comes back', async () => {
    const seen = await mount().sh(`
      mkdir -p d/sub; echo back >d/sub/f; cd d/sub; ck $a >&2; rm -r "$W/d"; rb $a -w "$W" >&2
      cat "$W/d/sub/f"; touch "$W/d/sub/g"; cd "$W/d/sub"; mkdir h; ls`);
    expect(seen).toBe('back\nf\ng\nh\n');
  });

  test('finds its directory usable after one rollback took it away and another brought it back', async () => {
    const seen = await mount().sh(`
      ck $a >&2; mkdir d; cd d; touch f; ck $b >&2; rb $a -w "$W" >&2; ls >&2 || true; rb $b -w "$W" >&2
      cd "$W/d"; touch g; ls`);
    expect(seen).toBe('f\ng\n');
  });

  test('follows its directory when a rollback undoes a rename', async () => {
    const box = mount();
    const seen = await box.sh(`
      mkdir d; echo here >d/f; cd d; ck $a >&2; mv "$W/d" "$W/e"; rb $a -w "$W" >&2
      cat f; touch g; /bin/pwd; ls "$W" "$W/d"`);
    expect(seen.replaceAll(box.dir, 'W')).toBe('here\nW/d\nW:\nd\n\nW/d:\nf\ng\n');
  });

  test('cannot write into a directory that was rolled away, where nobody would find it', async () => {
    const seen = await mount().sh(`
      touch f; ck $a >&2; mkdir d; cd d; touch old; rb $a -w "$W" >&2
      touch new || echo refused; mv "$W/f" . || echo refused; ls "$W"`);
    expect(seen).toBe('refused\nrefused\nf\n');
  });
});

describe('an open file', () => {
  test('that is rolled away stays readable, from the store', async () => {
    const seen = await mount().sh(`
      ck $a >&2; seq 100000 | tee "$T/f" >f; exec 3<f; rb $a >&2
      dd if=/dev/fd/3 iflag=nocache count=0; cmp - "$T/f" <&3; ls -A; stat -Lc %h /dev/fd/3`);
    expect(seen).toBe('0\n');
  });

  test('that is rolled away takes writes, which alter no checkpoint', async () => {
    const box = mount();
    const seen = await box.sh(`
      ck $a >&2; exec 3>f; echo saved >&3; ck $b >&2; rb $a >&2
      echo late >&3; cat /dev/fd/3; ls -A; echo -; rb $b >&2; cat f`);
    expect(seen).toBe('saved\nlate\n-\nsaved\n');
  });

  test('that was unlinked outlives checkpoints and rollbacks, and leaves no stand-in', async () => {
    const seen = await mount().sh(`
      ck $a >&2; mkdir d; echo content >d/f; exec 3<d/f; rm d/f; rmdir d; ck $b >&2; rb $a >&2
      dd if=/dev/fd/3 iflag=nocache count=0; cat <&3; find . .epochfs/checkpoints/$b -mindepth 1`);
    expect(seen).toBe('content\n');
  });

  test('that was unlinked can be linked and written again once a rollback brings it back', async () => {
    const seen = await mount().sh(`
      echo 1 >f; ck $a >&2; exec 3<f; rm f; rb $a >&2; ln f g; echo 2 >>g; exec 3<&-; stat -c %h f; cat f`);
    expect(seen).toBe('2\n1\n2\n');
  });

  test('made with O_TMPFILE before a rollback can be linked after it', async () => {
    const seen = await mount().python(`
      os.system("epochfs checkpoint $a >&2")
      fd = os.open(".", os.O_TMPFILE | os.O_RDWR)
      os.write(fd, b"draft")
      write("other")
      os.system("epochfs rollback $a >&2")
      link_descriptor(fd, "f")
      report(uncached("f"), os.listdir())`);
    expect(seen).toEqual(['draft', ['f']]);
  });

  test('keeps its lock through a rollback', async () => {
    const seen = await mount().sh(
      'echo 1 >f; ck $a >&2; exec 3>f; flock 3; rb $a >&2; flock -n f true || echo held',
    );
    expect(seen).toBe('held\n');
  });

  test('that is a running program goes on running when it is rolled away', async () => {
    const seen = await mount().sh(`
      ck $a >&2; cp /bin/bash .; ./bash -c 'epochfs rollback $a >&2; printf "%s\\n" {1..2}; ls'`);
    expect(seen).toBe('1\n2\n');
  });
});

describe('a shared mapping', () => {
  const STORE_A_THEN_B = `
      fd = create("f", b"." * 300 * 4096)
      view = mmap.mmap(fd, 0)
      os.close(fd)
      view[:] = b"A" * len(view)
      os.system("epochfs checkpoint $a >&2")
      view[:] = b"B" * len(view)
      saved = json.load(os.popen("epochfs rollback $a --json"))["saved"]
      letters = lambda data: bytes(set(data))`;

  test('is captured by a checkpoint with no msync, and rolled back', async () => {
    const seen = await mount().python(`${STORE_A_THEN_B}
      report(letters(view[:]))
      view.close()
      report(letters(uncached("f")), letters(read(f".epochfs/checkpoints/{saved}/f")))`);
    expect(seen).toEqual(['A', 'A', 'B']);
  });

  test('is captured when its process has just ended', async () => {
    const box = mount();
    await box.python('view = mmap.mmap(create("f", b"." * MIB), 0); view[:] = b"A" * MIB; os._exit(0)');
    expect(await box.sh('ck $a >&2; tr -s A <.epochfs/checkpoints/$a/f')).toBe('A');
  });
});

test('a database in WAL mode is sound after a rollback to the middle of its work', async () => {
  const box = mount();
  const writer = box.startPython(`
    import select, sqlite3
    db = sqlite3.connect("db", isolation_level=None)
    db.executescript("pragma journal_mode = wal; pragma wal_autocheckpoint = 50; create table t(n integer primary key, v)")
    n = 0
    while not select.select([sys.stdin], [], [], 0)[0]:
        n += 1
        db.execute("insert into t values (?, randomblob(500))", [n])
        print(f"<{n}>")`);
  const committed = () => writer.stdout.split('>').length - 1;
  await writer.printed('<200>');
  const before = committed();
  await box.sh('ck $a');
  const after = committed();
  await writer.printed(`<${after + 200}>`);
  await writer.output();

  const seen = await box.sh('rb $a >&2; sqlite3 db "pragma integrity_check; select count(*), max(n) from t"');
  const [integrity, rows, last] = seen.trim().split(/[\n|]/);
  expect([integrity, rows]).toEqual(['ok', last]);
  expect(Number(rows)).toBeGreaterThanOrEqual(before);
  expect(Number(rows)).toBeLessThan(committed());
});

describe('racing rollbacks,', () => {
  /** Python: repeats `step()` until standard input closes. */
  const UNTIL_STOPPED = `
      import select
      print('"started"')
      while not select.select([sys.stdin], [], [], 0)[0]: step()`;

  test('readers get no error, and leave nothing stale in the caches', async () => {
    const box = mount();
    const workspace = await openWorkspace(box);
    const fill = (letter: string, size: number) =>
      `for f in d/f{0..9}; do printf '${letter}%.0s' {1..${size}} >$f; done; rm -f d/only-*; touch d/only-${letter}`;
    await box.sh(`mkdir d; ${fill('A', 3000)}; ck $a`);
    const trees = { [box.env.a!]: await box.tree() };
    await box.sh(`${fill('B', 9000)}; ck $b`);
    trees[box.env.b!] = await box.tree();

    const readers = [0, 1].map(() =>
      box.startPython(`
      def step():
          for n in range(10): assert set(read(f"d/f{n}")) <= set(b"AB"), set(read(f"d/f{n}"))
          assert sum(name[0] == "f" for name in os.listdir("d")) == 10
          os.path.exists("d/only-A"), os.path.exists("d/only-B")${UNTIL_STOPPED}`),
    );
    for (const reader of readers) await reader.printed('started');
    for (let round = 0; round < count('READER_ROUNDS', 4, 15); round++) {
      for (const [name, tree] of Object.entries(trees)) {
        await workspace.rollback(name);
        expect(await box.tree(), `round ${round}`).toEqual(tree);
      }
    }
    for (const reader of readers) await reader.output();
  });

  test('an appender loses no line and leaves no zeros', async () => {
    const box = mount();
    const workspace = await openWorkspace(box);
    await box.sh('echo 0000000 >log; ck $a');
    const appender = box.startPython(`
      fd, count = os.open("log", os.O_WRONLY | os.O_APPEND), 0
      def step():
          global count
          count += 1
          # A line that crosses a page could reach the filesystem in two parts.
          os.write(fd, b"%07d\\n" % count)${UNTIL_STOPPED}
      print(count)`);
    await appender.printed('started');
    const saved = [];
    for (let round = 0; round < 30; round++) saved.push((await workspace.rollback(box.env.a)).saved);
    const appended = Number((await appender.output()).trim().split('\n').at(-1));

    const logs = [...saved.filter(Boolean).map((name) => `.epochfs/checkpoints/${name}/log`), 'log'];
    const lines = (await box.sh(`cat ${logs.join(' ')}`))
      .split('\n')
      .filter((line) => line !== '0000000' && line !== '');
    expect(lines).toEqual(Array.from({ length: appended }, (_, n) => String(n + 1).padStart(7, '0')));
  });

  test('programs that make, rename and remove files never hang, and the tree ends right', async () => {
    const box = mount();
    const workspace = await openWorkspace(box);
    await box.sh('mkdir -p d/sub; echo 1 >d/f; ck $a');
    const before = await box.tree(box.dir, ['links']);
    const workers = [1, 2].map((seed) =>
      box.startPython(`
      import random
      rng = random.Random(${seed})
      path = lambda: rng.choice(["d", "e", "d/f", "d/g", "d/sub", "d/sub/f", "e/f", "e/sub"])
      def step():
          call, *args = rng.choice([
              (write, path(), b"data"), (os.mkdir, path()), (os.rmdir, path()), (os.unlink, path()),
              (os.rename, path(), path()), (os.link, path(), path()), (os.listdir, path()), (read, path()),
          ])
          assert attempt(call, *args) != "EIO", (call, args)${UNTIL_STOPPED}`),
    );
    for (const worker of workers) await worker.printed('started');
    const saved = [];
    for (let round = 0; round < 40; round++) saved.push((await workspace.rollback(box.env.a)).saved);
    for (const worker of workers) await worker.output();

    // Every state saved on the way is a sound tree: no entry without its inode, and no loop.
    await box.sh(`cd .epochfs/checkpoints; ls -lR ${saved.filter(Boolean).join(' ')}`);
    await workspace.rollback(box.env.a);
    expect(await box.tree(box.dir, ['links'])).toEqual(before);
  });
});
