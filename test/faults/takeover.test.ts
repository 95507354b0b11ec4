import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mounted, mountsUnder, openWorkspace, type Sandbox, scratch, until } from '../support/index.js';
import { atRest, kill, pidOf, storePath } from './damage.js';

/** Every step fails, or leaves a trace, if it is dropped or applied twice. It ends when `$T/stop` appears. */
async function startBuild(box: Sandbox) {
  const build = box.startPython(`
    import time
    log = os.open('log', os.O_WRONLY | os.O_CREAT | os.O_APPEND); nameless = create('n', b'open'); os.unlink('n')
    print('building'); i = 0
    while not os.path.exists(os.environ['T'] + '/stop'):
      os.mkdir('d'); os.close(os.open('d/o', os.O_CREAT | os.O_EXCL)); os.rename('d/o', 'o'); os.rmdir('d'); os.unlink('o')
      os.write(log, b'%d\\n' % i); i += 1; time.sleep(0.001)
    assert uncached('log').split() == [b'%d' % n for n in range(i)]
    os.posix_fadvise(nameless, 0, 0, os.POSIX_FADV_DONTNEED)
    assert os.pread(nameless, 9, 0) == b'open'`);
  await build.printed('building');
  return async () => {
    fs.writeFileSync(join(box.tmp, 'stop'), '');
    await build.output();
  };
}

test('a build sees no error across kills, restarts and the death of the keeper', async () => {
  const box = await mounted();
  const workspace = await openWorkspace(box);
  const finish = await startBuild(box);
  const servers = new Set([pidOf(box, 'server')]);
  await kill(box, 'server');
  servers.add(await until('a new server', () => pidOf(box, 'server')));

  let restarting = true;
  const checkpoints = (async () => {
    while (restarting) await workspace.checkpoint();
  })();
  const restarted = await box.tryJson('restart').finally(() => (restarting = false));
  await checkpoints;
  expect(restarted).toMatchObject({ code: 0, seamless: true, server_pid: pidOf(box, 'server') });
  servers.add(restarted.server_pid);

  for (const cure of [() => workspace.restart(), () => workspace.mount()]) {
    await kill(box, 'keeper');
    expect(await workspace.status()).toMatchObject({
      mounted: true,
      keeperPid: null,
      problem: expect.stringContaining('keeper has died'),
    });
    await cure();
    expect(await workspace.status()).toMatchObject({
      mounted: true,
      keeperPid: pidOf(box, 'keeper'),
      problem: null,
    });
    servers.add(pidOf(box, 'server'));
  }
  await kill(box, 'server');
  await finish();
  expect(servers.size).toBe(5);
  expect(await workspace.fsck({ deep: true })).toMatchObject({ problems: [] });
});

test('status names a stopped server, from inside the workspace too, and restart cures it', async () => {
  const box = await mounted('mkdir d');
  // The shell's search for a program would itself wait for the mount.
  const inside = box.start(
    'hash epochfs; cd d; touch f; echo ready; read -r; epochfs status --json >"$T/status"; echo told; touch g',
  );
  await inside.printed('ready');
  const server = pidOf(box, 'server')!;
  process.kill(server, 'SIGSTOP');
  inside.send();
  await inside.printed('told');
  expect(JSON.parse(fs.readFileSync(join(box.tmp, 'status'), 'utf8')).workspaces).toMatchObject([
    {
      state: 'stale',
      mounted: false,
      server_pid: server,
      problem: expect.stringContaining(`kill -CONT ${server}`),
    },
  ]);
  expect(await box.tryJson('checkpoint', 'a')).toMatchObject({
    code: 1,
    error: { code: 'SERVER_UNAVAILABLE' },
  });
  expect(await box.tryJson('restart')).toMatchObject({ code: 0, seamless: true });
  await inside.output();
});

test('where the kernel cannot resend, callers get errors, the directory is mounted afresh, and status says so', async () => {
  const box = scratch();
  box.env.EPOCHFS_DISABLE_FEATURES = 'resend';
  await box.mount();
  const caller = box.start('echo kept >f; echo ready; read -r; echo asking; ! touch g');
  await caller.printed('ready');
  expect(await box.tryJson('restart')).toMatchObject({ code: 1, error: { code: 'BUSY' } });
  process.kill(pidOf(box, 'server')!, 'SIGSTOP');
  caller.send();
  await caller.printed('asking');
  await kill(box, 'server');
  await caller.output();
  expect(await box.status()).toMatchObject({
    mounted: true,
    problem: expect.stringContaining('mounted afresh'),
  });
  expect(await box.tryJson('restart')).toMatchObject({ code: 0, seamless: false });
  expect(await box.status()).toMatchObject({ mounted: true, problem: null });
  expect(await box.sh('ls; cat f')).toBe('f\nkept\n');
});

test('a crash loop stops, frees the callers and says why', async () => {
  const box = await mounted('echo kept >f');
  const format = storePath(box, 'format.json');
  fs.renameSync(format, join(box.tmp, 'format.json'));
  await kill(box, 'server');
  expect((await box.trySh('touch "$W/g"', { cwd: '/' })).stderr).toMatch(/not connected|connection abort/);
  await atRest(box);
  fs.renameSync(join(box.tmp, 'format.json'), format);
  expect(await box.status()).toMatchObject({
    state: 'stale',
    problem: expect.stringMatching(/crash loop.*format\.json/),
  });
  await box.mount();
  expect(await box.sh('cat f')).toBe('kept\n');
  expect(mountsUnder(box.root)).toEqual([box.dir]);
  expect((await box.status()).problem).toBeNull();
});
