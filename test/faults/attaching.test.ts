import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mounted, mountsUnder, openWorkspace, type Sandbox, scratch, until } from '../support/index.js';
import { folderOf, kill, pidOf, reboot } from './damage.js';

const MANY = 'for i in {1..500}; do echo $i >f$i; done';

function inPhase(box: Sandbox, phase: string) {
  const deadline = Date.now() + 30_000;
  const record = join(folderOf(box), 'workspace.json');
  // The phase lasts some milliseconds, so this does not sleep between two looks.
  return (async () => {
    while (!(await fs.promises.readFile(record, 'utf8')).includes(`"${phase}"`))
      expect(Date.now()).toBeLessThan(deadline);
  })();
}

test('when the mount has been taken away, a checkpoint fails, or holds what was written meanwhile', async () => {
  const box = await mounted('echo old >f');
  await box.sh('fusermount3 -uz "$W"; echo x >"$W/f"', { cwd: '/' });
  const workspace = await openWorkspace(box);
  await expect(workspace.checkpoint()).rejects.toMatchObject({ code: 'NOT_MOUNTED' });
  expect((await workspace.status()).state).toBe('missing');
  const { stderr } = await box.epochfs('checkpoint', '-w', box.dir, 'b');
  expect(stderr).toContain('bypassed the mount; it is kept as f.bypassed');
  expect(await box.sh('cd .epochfs/checkpoints/b; cat f f.bypassed')).toBe('old\nx\n');
});

test('after a reboot the directory shows a note, and mount --all brings back what was mounted', async () => {
  const box = await mounted('echo stale >f');
  await box.sh(`echo current >f; ck a; cd "$T"; mkdir plain; epochfs mount plain; epochfs unmount plain`);
  await reboot(box);
  expect(await box.sh('ls | wc -l; grep -c "epochfs mount" *; echo stray >g')).toBe('1\n1\n');
  const { stdout } = await box.epochfs('mount', '--all', '--json');
  expect(JSON.parse(stdout)).toMatchObject([{ path: box.dir, bypassed: [{ path: 'g' }] }]);
  expect(mountsUnder(box.root)).toEqual([box.dir]);
  expect(await box.sh('cat f g .epochfs/checkpoints/a/f')).toBe('current\nstray\ncurrent\n');
});

test('a first mount whose command is killed, at several moments, loses nothing', async () => {
  const box = scratch();
  await box.sh(MANY);
  const tree = await box.tree();
  await box.sh(
    'for delay in 0.1 0.2 0.3 0.4 0.5; do timeout -s KILL $delay epochfs mount "$W" || true; done',
    { cwd: '/' },
  );
  await box.mount();
  expect(await box.tree()).toEqual(tree);
});

test('a mount or unmount whose server is killed ends up whole by itself', async () => {
  const box = await mounted(MANY);
  const workspace = await openWorkspace(box);
  await box.sh('for i in {1..500}; do echo changed >f$i; done');
  const tree = await box.tree();
  const interrupt = async (
    action: Promise<unknown>,
    moment: Promise<unknown>,
    ...roles: ('keeper' | 'server')[]
  ) => {
    const settled = action.catch(() => {});
    await moment;
    await kill(box, ...roles);
    await settled;
    const { mounted, state } = await workspace.status();
    expect(['mounted', 'unmounted']).toContain(state);
    expect(await box.tree()).toEqual(tree);
    return mounted;
  };

  const copying = until(
    'the copy back',
    () => mountsUnder(box.root).length === 0 && fs.readdirSync(box.dir).length === 2,
  );
  if (!(await interrupt(workspace.unmount(), copying, 'server'))) await workspace.mount();
  await interrupt(workspace.unmount(), inPhase(box, 'moving'), 'keeper', 'server');
  await interrupt(workspace.mount(), inPhase(box, 'moving'), 'server');
  expect(await workspace.fsck({ deep: true })).toMatchObject({ problems: [] });
});

test('a damaged workspace.json is reported, and restored from its copy', async () => {
  const box = await mounted('echo kept >f');
  const record = join(folderOf(box), 'workspace.json');
  const original = fs.readFileSync(record, 'utf8');
  fs.writeFileSync(record, '{"id": ');
  expect(await box.status()).toMatchObject({
    mounted: true,
    problem: expect.stringContaining('workspace.json is damaged'),
  });
  expect(await box.tryJson('fsck', '--repair')).toMatchObject({
    code: 0,
    repaired: ['restored workspace.json'],
  });
  expect(fs.readFileSync(record, 'utf8')).toBe(original);

  const server = pidOf(box, 'server');
  for (const path of [record, `${record}.copy`]) fs.writeFileSync(path, '');
  expect(await box.status()).toMatchObject({
    path: box.dir,
    server_pid: server,
    problem: expect.stringContaining(record),
  });
  expect(await box.sh('cat f')).toBe('kept\n');
});
