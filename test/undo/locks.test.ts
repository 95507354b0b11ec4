/** A rollback leaves alone what a running program has locked. */
import { describe, expect, test } from 'vitest';
import { databaseFiles, databaseOf } from '../../src/history/locks.js';
import {
  count,
  DROP_INHERITED_MOUNTS,
  type Job,
  needsRoot,
  ordinaryUser,
  type Sandbox,
  scratch,
  sharedFixture,
  transcript,
} from '../support/index.js';

let statements = 0;

/** Runs SQL on a connection that stays open. */
async function run(sqlite: Job, sql: string): Promise<Job> {
  sqlite.send(`${sql}\n.print done-${++statements}`);
  await sqlite.printed(`done-${statements}\n`);
  return sqlite;
}

const connect = (box: Sandbox, sql: string, cwd = box.dir) => run(box.spawn(['sqlite3', 'db'], { cwd }), sql);
const create = (mode: string) =>
  `sqlite3 db 'pragma journal_mode=${mode}; create table t(n); insert into t values (1)'`;
const ROWS = `sqlite3 db 'pragma integrity_check; select n from t'`;

const LOCK = `
  import fcntl, struct, sys
  def lock(name, command=fcntl.F_SETLK):
    fd = os.open(name, os.O_RDWR)
    fcntl.fcntl(fd, command, struct.pack("hhqqi4x", fcntl.F_RDLCK, 0, 1 << 30, 1, 0))
    return fd`;

/** Runs Python that takes locks, and keeps it running. */
async function holding(box: Sandbox, code: string): Promise<Job> {
  const job = box.startPython(`${LOCK}\n  ${code}\n  print("ready"); sys.stdin.read()`);
  await job.printed('ready');
  return job;
}

test('a database has four names', () => {
  const names = ['d/a.db', 'd/a.db-wal', 'd/a.db-shm', 'd/a.db-journal'];
  for (const name of names) expect([databaseOf(name), databaseFiles(name)]).toEqual(['d/a.db', names]);
  expect(['-wal', 'd/-shm', 'a-wal/b'].map(databaseOf)).toEqual(['-wal', 'd/-shm', 'a-wal/b']);
});

describe.each(['kernel', 'fuse-native'])('with the %s driver', (driver) => {
  const fixture = sharedFixture('--driver', driver);

  test('a connection in WAL mode stops a rollback until it is closed', async () => {
    const { box, ws, sh, a } = fixture();
    await sh(`${create('wal')}; ck $a`);
    const sqlite = await connect(box, 'insert into t values (2);');
    const before = await ws.list();
    await expect(ws.rollback(a)).rejects.toMatchObject({
      code: 'BUSY',
      message: expect.stringContaining(`sqlite3 (pid ${sqlite.pid}) has locked db-shm, db-wal`),
    });
    expect(await ws.list()).toEqual(before);
    expect((await ws.previewRollback(a)).locked).toEqual(
      ['db-shm', 'db-wal'].map((path) => ({ path, pid: sqlite.pid, command: 'sqlite3' })),
    );

    await (await run(sqlite, 'insert into t values (3);')).output();
    expect(await sh(ROWS)).toBe('ok\n1\n2\n3\n');
    await ws.rollback(a);
    expect(await sh(ROWS)).toBe('ok\n1\n');
  });

  test('with a rollback journal, only a transaction stops it, and keeps its lock', async () => {
    const { box, ws, sh, a } = fixture();
    await sh(`${create('delete')}; ck $a`);
    const sqlite = await connect(box, 'insert into t values (2); begin; insert into t values (3);');
    await expect(ws.rollback(a)).rejects.toThrow(`(pid ${sqlite.pid}) has locked db, db-journal`);
    expect((await box.trySh(`sqlite3 db 'insert into t values (9)'`)).stderr).toContain('database is locked');

    await run(sqlite, 'commit;');
    await ws.rollback(a);
    await run(sqlite, 'insert into t values (4);');
    expect(await sh(ROWS)).toBe('ok\n1\n4\n');
  });

  test('a lock counts if the file would change, go, move or get a journal', async () => {
    const { box, ws, sh, a } = fixture();
    await sh(`
      mkdir d; for f in changed same touched mode old d/db d/db-journal flocked; do echo 1 >$f; done; ck $a
      echo 2 | tee changed new flocked; echo 1 >same; touch touched; chmod 600 mode; mv old moved; rm d/db-journal; mv d e`);
    const { pid } = await holding(
      box,
      `[lock(name) for name in "same touched mode moved new e/db".split()]; lock("changed", fcntl.F_OFD_SETLK)
  fcntl.flock(os.open("flocked", os.O_RDONLY), fcntl.LOCK_EX)`,
    );
    expect((await ws.previewRollback(a)).locked).toEqual(
      ['changed', 'e/db-journal', 'moved', 'new'].map((path) => ({ path, pid, command: 'python3' })),
    );
    await ws.rollback(a, { force: true });
    expect(await sh('cat changed; ls d')).toBe('1\ndb\ndb-journal\n');
  });

  test('a change that is only in a shared mapping counts', async () => {
    const { box, ws, sh, a } = fixture();
    await sh('echo 1 >f; ck $a');
    await holding(box, 'view = mmap.mmap(lock("f"), 1); view[:] = b"2"; lock("f")');
    await expect(ws.rollback(a)).rejects.toThrow('has locked f');
  });

  test('a lock in a fork counts there, and only there', async () => {
    const { box, ws, sh, fork, a } = fixture();
    await sh(`${create('wal')}; ck $a; sqlite3 db 'insert into t values (2)'`);
    const forked = await fork('f');
    const sqlite = await connect(box, 'insert into t values (3);', forked.path);
    await ws.rollback(a);
    await expect(forked.rollback(a)).rejects.toThrow(`(pid ${sqlite.pid}) has locked db`);
    await sqlite.output();
  });
});

describe('on one mount', () => {
  const fixture = sharedFixture();

  test('each command names the holder, and has --force', async () => {
    const { box, sh } = fixture();
    await sh('echo 1 >f; ck one; echo 2 >f; ck two');
    await holding(box, 'lock("f")');
    const lines = `
      epochfs rollback one
      epochfs rollback one --preview >/dev/null
      epochfs restore one --in-place --yes 2>/dev/null
      ws-ckpt rollback -w . -s one 2>/dev/null
      ws-ckpt rollback -w . -s one --preview >/dev/null
      epochfs rollback one --force >/dev/null; cat f
      epochfs restore two --in-place --yes --force >/dev/null; cat f
      ws-ckpt rollback -w . -s one --force >/dev/null; cat f`;
    expect(await transcript(box, lines)).toMatchInlineSnapshot(`
      "
      $ epochfs rollback one
      error: files are in use, so nothing was changed: python3 (pid N) has locked f
      hint: stop that program first; --force changes the files under it, which can damage a database
      [exit 1]
      $ epochfs rollback one --preview >/dev/null
      warning: python3 (pid N) has locked f, so this needs --force
      $ epochfs restore one --in-place --yes 2>/dev/null
      [exit 1]
      $ ws-ckpt rollback -w . -s one 2>/dev/null
      [exit 1]
      $ ws-ckpt rollback -w . -s one --preview >/dev/null
      warning: python3 (pid N) has locked f, so this needs --force
      $ epochfs rollback one --force >/dev/null; cat f
      1
      $ epochfs restore two --in-place --yes --force >/dev/null; cat f
      2
      $ ws-ckpt rollback -w . -s one --force >/dev/null; cat f
      1
      "
    `);
  });

  test('one lock is found among many files', async () => {
    const { box, ws, sh, a } = fixture();
    const write = (text: string) =>
      box.python(
        `for n in range(${count('LOCKED_AMONG', 1100, 50_000)}): open(str(n), "w").write("${text}")`,
      );
    await write('1');
    await sh('ck $a');
    await write('2');
    const { pid } = await holding(box, 'lock("599")');
    await expect(ws.rollback(a)).rejects.toThrow(new RegExp(`python3 \\(pid ${pid}\\) has locked 599$`));
  });
});

test("an ordinary user's locks count, also on a file that may not be read", async () => {
  const box = await ordinaryUser();
  await box.mount();
  await box.sh('echo 1 | tee f unreadable; ck a; echo 2 | tee f unreadable');
  const { pid } = await holding(box, 'lock("f"); lock("unreadable"); os.chmod("unreadable", 0)');
  expect((await box.trySh('rb a')).stderr).toContain(`python3 (pid ${pid}) has locked f, unreadable`);
});

test("a holder outside the server's pid namespace counts", async (context) => {
  needsRoot(context);
  const box = scratch();
  await box.sh('touch f $(seq 1100)');
  const inside =
    'epochfs mount "$W"; epochfs checkpoint -w "$W" a; echo ready; read; chmod 600 "$W"/*; epochfs rollback -w "$W" a';
  const namespace = box.spawn([
    'unshare',
    '--pid',
    '--fork',
    '--mount-proc',
    'bash',
    '-c',
    `${DROP_INHERITED_MOUNTS}; ${inside}`,
  ]);
  await namespace.printed('ready');
  const file = `/proc/${namespace.pid}/root${box.dir}/f`;
  await holding(box, `os.write(lock("${file}"), b"2")`);
  expect((await namespace.result()).stderr).toContain('another process has locked f');
});
