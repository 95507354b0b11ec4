/** The exit codes, shapes and phrases that ws-ckpt's plugins and users' scripts match. */
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { mountsUnder, projectRoot, Sandbox, scratch } from '../support/index.js';
import { json, run, text } from './support.js';

const { Workspace } = await import(join(projectRoot, 'dist/index.js'));
const number = expect.any(Number);

describe('with a workspace', () => {
  const box = new Sandbox();
  let workspace;
  const names = async () =>
    (await workspace.list()).filter(({ kind }) => kind !== 'safety').map(({ name }) => name);

  beforeAll(async () => {
    await box.sh('mkdir sub');
    workspace = await Workspace.mount(box.dir, { home: box.home });
    for (const name of ['ab1', 'ab2', 'mine']) await workspace.checkpoint({ name });
  });
  afterAll(() => workspace.close().finally(() => box.dispose()));

  test.each([
    [
      'checkpoint -w $W -i ab1',
      1,
      "Error [SnapshotAlreadyExists]: snapshot id 'ab1' already exists in workspace",
    ],
    ['checkpoint -w $W --metadata {', 1, '✗ --metadata is not JSON'],
    ['checkpoint -w $W/sub', 1, 'Error [InvalidPath]'],
    ['rollback -w $W', 1, '--snapshot or --num-ancestors'],
    ['rollback -w $W -s mount', 1, 'Error [SnapshotNotFound]: snapshot not found: mount'],
    ['rollback -w $W -n 4', 1, 'Error [SnapshotNotFound]: snapshot not found'],
    ['diff -w $W -f ab', 1, "ambiguous snapshot prefix 'ab': 2 matches"],
    ['recover -w $W/sub --force', 1, 'Error [WorkspaceNotFound]: workspace not found'],
    ['status -w ws-000000', 1, 'Error [WorkspaceNotFound]: workspace not found: ws-000000'],
    ['plugin install --runtime nothing', 2, 'Allowed choices'],
    ['daemon --mount-path /mnt/x', 0, 'no daemon to start'],
    ['config -g --img-size 50', 0, '--img-size has no effect'],
    ['checkpoint', 2, '--workspace'],
    ['checkpoint -w $W -s a/b', 2, 'Invalid snapshot id'],
    ['rollback -w $W -n 0', 2, '1 or more'],
    ['rollback -w $W -n 1 -s ab1', 2, 'cannot be used with'],
  ])('ws-ckpt %s exits with %i', async (line, code, phrase) => {
    const result = await run(box, `ws-ckpt ${line}`);
    expect(result).toMatchObject({ code, stderr: expect.stringContaining(phrase) });
    expect(/Failed after \d+\.\d{3}s\n$/.test(result.stderr)).toBe(code === 1);
  });

  test('rollback works from inside, by a prefix that a safety checkpoint shares', async () => {
    const script = 'cd $W/sub; touch x; ws-ckpt rollback -w $W -s m >/dev/null; ws-ckpt diff -w .. -f mine';
    expect(await text(box, script)).toBe('No differences found.');
  });

  test('status as JSON', async () => {
    expect(await json(box, 'ws-ckpt status --format json')).toEqual({
      uptime_secs: number,
      workspaces: [{ ws_id: workspace.id, path: box.dir, snapshot_count: 3 }],
      fs_total_bytes: number,
      fs_used_bytes: number,
      elapsed_secs: number,
    });
  });

  test('enabling cleanup writes the default count, and an unscoped write is global', async () => {
    const twenty = { mode: 'count', count: 20 };
    expect(await json(box, 'ws-ckpt config -w $W --enable-auto-cleanup --format json')).toEqual({
      schema: 'ws-ckpt-policy/v1',
      ws_id: workspace.id,
      effective: { auto_cleanup: true, auto_cleanup_keep: twenty, is_disabled: false },
      local: { auto_cleanup: true, auto_cleanup_keep: twenty },
      global: { auto_cleanup: false, auto_cleanup_keep: twenty },
      elapsed_secs: number,
    });
    const week = { mode: 'age', raw: '1w', secs: 604_800 };
    expect(await json(box, 'ws-ckpt config --auto-cleanup-keep 1w --format json')).toMatchObject({
      schema: 'ws-ckpt-config/v1',
      auto_cleanup_keep: week,
      auto_cleanup_is_disabled: true,
      auto_cleanup_interval_secs: 86_400,
    });
    expect(await json(box, 'ws-ckpt config --format json')).toMatchObject({
      schema: 'ws-ckpt-overview/v1',
      global: { auto_cleanup_keep: '1w' },
      workspaces: { total: 1, with_override: 1, inherit_global: 0 },
    });
    expect(await json(box, 'ws-ckpt config -w $W --reset --format json')).toMatchObject({
      effective: { auto_cleanup_keep: week, is_disabled: true },
      local: { auto_cleanup: null, auto_cleanup_keep: null },
    });
    expect(await text(box, 'ws-ckpt reload')).toBe('✓ Configuration reloaded');
  });

  test('cleanup shows as enabled only where snapshots expire, and enabling it makes them', async () => {
    const isDisabled = async (flags = '') =>
      (await json(box, `ws-ckpt config -w $W ${flags} --format json`)).effective.is_disabled;
    const coversNamed = async () => (await workspace.config()).effective.coversNamed;
    await workspace.configure({ autoCleanup: true, autoCleanupKeep: 50 });
    expect([await isDisabled(), await coversNamed()]).toEqual([true, false]);
    expect([await isDisabled('--enable-auto-cleanup'), await coversNamed()]).toEqual([false, true]);
    expect([await isDisabled('--reset'), await coversNamed()]).toEqual([true, false]);
  });

  test('cleanup spares a pin, and delete asks about one', async () => {
    await workspace.pin('ab1');
    expect(await text(box, 'ws-ckpt cleanup -w $W --keep 1')).toBe('✓ Cleaned up 1 snapshot(s):\n  - ab2');
    expect(await text(box, 'ws-ckpt delete -w $W -s ab1')).toBe('Cancelled.');
    expect(await names()).toEqual(['ab1', 'mine']);
    expect(await text(box, 'echo y | ws-ckpt delete -w $W -s ab1')).toBe('✓ Deleted: ab1');
    expect(await names()).toEqual(['mine']);
  });
});

test('from nothing, through a lost mount, to a plain directory', async () => {
  const box = scratch();
  expect(await text(box, 'ws-ckpt status')).toContain('No workspaces.');
  expect(await run(box, 'cd $W; sleep 30 & ws-ckpt init -w $W || { kill $!; exit 1; }')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('have cwd inside workspace'),
  });
  expect(await text(box, 'ws-ckpt init -w $W')).toMatch(/^✓ Workspace initialized: ws-[0-9a-f]{6}$/);
  await box.sh('echo 1 >f; mkdir .epochfs/checkpoints/a; echo 2 >f');

  await box.killDaemons();
  expect(await run(box, 'ws-ckpt status -w $W')).toMatchObject({ code: 1 });
  expect(await text(box, 'ws-ckpt rollback -w $W -n 1')).toMatch(/to snapshot: a$/);

  expect(await text(box, 'echo n | ws-ckpt recover -w $W')).toBe('Cancelled.');
  expect(await text(box, 'ws-ckpt recover --all --force')).toBe(`✓ Workspace recovered: ${box.dir}`);
  expect([mountsUnder(box.root), await Workspace.all({ home: box.home })]).toEqual([[], []]);
  expect(await box.sh('ls -A; cat f')).toBe('f\n1\n');
});
