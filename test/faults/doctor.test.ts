import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { asUser, mounted, needsRoot, NOBODY, ordinaryUser, scratch } from '../support/index.js';
import { kill } from './damage.js';

function byName(stdout: string) {
  const checks: { name: string; status: string; fix: string }[] = JSON.parse(stdout).checks;
  return Object.fromEntries(checks.map(({ name, status, fix }) => [name, `${status}: ${fix}`]));
}

test('doctor names --allow-other, and the cure for a stale mount', async () => {
  const box = await mounted();
  const healthy = await box.epochfs('doctor', '--json');
  expect(healthy.code).toBe(0);
  expect(byName(healthy.stdout)).toMatchObject({
    '/dev/fuse': 'ok: null',
    [box.dir]: expect.stringMatching(/^warning: .*--allow-other/),
  });

  await kill(box, 'keeper', 'server');
  const stale = await box.epochfs('doctor');
  expect(stale).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`fix: run \`epochfs mount ${box.dir}\``),
  });
  const elsewhere = await box.sh('EPOCHFS_HOME="$T/other" epochfs doctor', { cwd: '/' });
  expect(elsewhere).toMatch(new RegExp(`nothing serves .*${box.dir}`));
});

test('doctor gives the fix for each thing that a machine lacks', async (context) => {
  needsRoot(context);
  const box = await ordinaryUser();
  const inside = box.launcher.slice(0, -asUser(NOBODY).length);
  const root = scratch();
  const script = `
    mknod -m 600 ${box.root}/view/dev/closed c 10 229; mount --bind ${box.root}/view/dev/closed /dev/fuse
    mount -t tmpfs -o size=8m tmpfs ${box.tmp}
    touch ${box.tmp}/fusermount3; if [ -e /etc/fuse.conf ]; then mount --bind /dev/null /etc/fuse.conf; fi`;
  await root.spawn([...inside, 'sh', '-ec', script]).output();
  const { code, stdout } = await box.trySh(
    'PATH=$T:$PATH EPOCHFS_HOME=$T/state setarch --uname-2.6 epochfs doctor --json',
  );
  expect(code).toBe(1);
  expect(byName(stdout)).toMatchObject({
    '/dev/fuse': expect.stringMatching(/^failed: .*chmod 666/),
    fusermount3: expect.stringMatching(/^failed: .*chmod u\+s/),
    user_allow_other: expect.stringMatching(/^warning: .*fuse\.conf/),
    kernel: expect.stringMatching(/^failed: upgrade/),
    'free space': expect.stringMatching(/^failed: free/),
  });
});

test('service install writes and enables a unit, and uninstall removes only that', async () => {
  const box = scratch();
  box.env.EPOCHFS_HOME = join(box.tmp, '100% "odd" home');
  const units = join(box.env.HOME!, '.config/systemd/user');
  const run = async (action: string) => JSON.parse((await box.epochfs('service', action, '--json')).stdout);
  const path = join(units, 'epochfs.service');
  expect([await run('install'), await run('install')]).toEqual([
    { path, changed: true },
    { path, changed: false },
  ]);
  const unit = fs.readFileSync(join(units, 'default.target.wants/epochfs.service'), 'utf8');
  expect(unit).toContain(`Environment="EPOCHFS_HOME=${box.tmp}/100%% \\"odd\\" home"`);
  expect(unit).toContain('\nOOMPolicy=continue\n');
  expect(await box.sh(/^ExecStart=-(.*)$/m.exec(unit)![1])).toBe('No workspace was left mounted.\n');

  expect(await run('uninstall')).toEqual({ path, changed: true });
  expect(fs.readdirSync(units, { recursive: true })).toEqual(['default.target.wants']);
  fs.writeFileSync(path, '[Unit]\n');
  expect(await run('uninstall')).toMatchObject({ error: { code: 'INVALID_PATH' } });
});
