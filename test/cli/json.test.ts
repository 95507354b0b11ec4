import { createHash } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Sandbox } from '../support/index.js';

const box = new Sandbox();
const ws_id = `ws-${createHash('sha256').update(box.dir).digest('hex').slice(0, 6)}`;
const [number, string] = [expect.any(Number), expect.any(String)];
const metadata = { camelCase: [1, { innerKey: null }], text: '\u009b' };

beforeAll(async () => {
  await box.mount();
  await box.json('checkpoint', 'a', '-m', 'first', '--metadata', JSON.stringify(metadata), '--pin');
  await box.sh(String.raw`echo 1 >$'n\xff'; ck b`);
});
afterAll(() => box.dispose());

test("list is a superset of ws-ckpt's, and leaves metadata as it was given", async () => {
  const created_at = expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
  const row = (id: string, meta: object) => ({
    id,
    name: id,
    workspace: box.dir,
    ws_id,
    meta: { kind: 'named', missing: false, created_at, ...meta },
  });
  expect(await box.json('list')).toMatchObject([
    row('a', { message: 'first', metadata, pinned: true, parent_id: null, child_ids: ['b'] }),
    row('b', { message: null, metadata: null, pinned: false, parent_id: 'a', child_ids: ['__live__'] }),
  ]);
});

test("status is a superset of ws-ckpt's", async () => {
  const { stdout } = await box.epochfs('status', '--format', 'json');
  expect(JSON.parse(stdout)).toMatchObject({
    uptime_secs: number,
    fs_total_bytes: number,
    fs_used_bytes: number,
    workspaces: [
      {
        ws_id,
        path: box.dir,
        snapshot_count: 2,
        state: 'mounted',
        mounted: true,
        driver: 'kernel',
        server_pid: number,
        store_bytes: number,
        current: 'b',
        unsaved: false,
        problem: null,
      },
    ],
  });
});

test('diff gives the exact bytes of a name that is not UTF-8', async () => {
  const changes = [{ kind: 'added', path: 'n\\xff', path_bytes: 'bv8=', type: 'file' }];
  expect(await box.json('diff', 'a')).toMatchObject({ from: 'a', to: 'live', changes });
});

test('a failure is JSON too, with its code', async () => {
  const { code, stdout, stderr } = await box.epochfs('rollback', '-w', ws_id, 'nothing', '--json');
  const error = { code: 'CHECKPOINT_NOT_FOUND', message: 'checkpoint not found: nothing', hint: string };
  expect([code, JSON.parse(stdout)]).toEqual([1, { error }]);
  expect(stderr).toContain(`error: ${error.message}`);
});

test('rollback, delete, mount and unmount', async () => {
  const place = { ws_id, path: box.dir, bypassed: [], warnings: [] };
  expect(await box.json('rollback', 'a')).toMatchObject({
    target: 'a',
    saved: null,
    previous: 'b',
    changed: 2,
    head_move: null,
  });
  expect(await box.json('delete', 'b')).toEqual({ deleted: 'b', workspace: box.dir, ws_id });
  expect(await box.json('mount')).toEqual({
    ...place,
    already_mounted: true,
    driver: 'kernel',
    checkpoint: null,
  });
  expect(await box.json('unmount')).toEqual({ ...place, was_mounted: true, forgotten: false, updated: 0 });
});
