/** The command-line examples of ws-ckpt's manual, in its order, on one workspace that is both ./my-project and ~/proj. */
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { projectRoot, Sandbox } from '../support/index.js';
import { json, text } from './support.js';

const { Workspace } = await import(join(projectRoot, 'dist/index.js'));
const box = new Sandbox();
const { home } = box;
const path = join(box.tmp, 'my-project');
const hex = createHash('sha256').update(path).digest('hex').slice(0, 6);
const id = `ws-${hex}`;
let workspace;

const inProject = (script: string) => box.sh(script, { cwd: path });
const names = async () => (await workspace.list()).map(({ name }) => name);

beforeAll(() =>
  box.sh('mkdir my-project; echo 0 >my-project/f; ln -s "$T/my-project" ~/proj', { cwd: box.tmp }),
);
afterAll(() => box.dispose());

test('--version', async () => {
  expect(await box.sh('ws-ckpt --version')).toMatch(/^ws-ckpt \d+\.\d+\.\d+\n$/);
});

test.each([
  ['-w ./my-project -s test', { message: null, metadata: null }],
  ['-w ./my-project -s test -m "initial state"', { message: 'initial state' }],
  [
    `-w ${id} -s test --metadata '{"tool":"write","file":"main.py"}'`,
    { metadata: { tool: 'write', file: 'main.py' } },
  ],
])('checkpoint %#', async (flags, notes) => {
  await workspace?.delete('test');
  expect(await text(box, `ws-ckpt checkpoint ${flags}`)).toBe('✓ Checkpoint created: test');
  workspace ??= await Workspace.open(path, { home });
  expect((await workspace.list()).at(-1)).toMatchObject({ name: 'test', ...notes });
});

test('rollback -s', async () => {
  await inProject('echo unsaved >f');
  expect(await text(box, 'ws-ckpt rollback -w ./my-project -s test')).toBe(
    `✓ Rolled back workspace ${id} to snapshot: test`,
  );
  expect(await inProject('cat f .epochfs/checkpoints/pre-rollback-*/f')).toBe('0\nunsaved\n');
});

test('rollback -n does not count safety checkpoints', async () => {
  await inProject('echo 1 >f; echo old >old; mkdir .epochfs/checkpoints/v1; echo lost >f');
  await workspace.revert('v1');
  await inProject('echo 2 >f; mv old new; mkdir d; ln -s f l; mkdir .epochfs/checkpoints/v2');
  expect(await text(box, 'ws-ckpt rollback -w ./my-project -n 3')).toMatch(/to snapshot: test$/);
  expect(await inProject('ls; cat f')).toBe('f\n0\n');
});

test('rollback --preview', async () => {
  await inProject('touch extra');
  expect((await text(box, 'ws-ckpt rollback -w ./my-project -s test --preview')).split('\n')).toEqual([
    'Rollback preview (no changes applied)',
    'Target snapshot: test',
    '',
    expect.stringContaining('Changes since'),
    '+  extra',
    '',
    '1 change(s)',
  ]);
  expect(await inProject('ls')).toBe('extra\nf\n');
});

test.each(['ws-ckpt list', 'ws-ckpt list -w ./my-project'])('%s', async (line) => {
  const row = (name: string) => `${path} +${name} +\\d{4}-\\d\\d-\\d\\d [\\d:]{8} +-\n`;
  const heading = 'WORKSPACE +SNAPSHOT +CREATED \\(UTC[+-][\\d.]+\\) +MESSAGE\n';
  expect(await text(box, line)).toMatch(
    new RegExp(`^${heading}${['test', 'v1', 'v2'].map(row).join('')}\nTotal: 3 snapshot\\(s\\)$`),
  );
});

test('list --format json links the snapshots across safety checkpoints', async () => {
  const created_at = expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
  const row = (id: string, parent_id: string | null, child_ids: string[], metadata: unknown = null) => ({
    id,
    workspace: path,
    meta: { message: null, metadata, pinned: false, created_at, missing: false, parent_id, child_ids },
  });
  expect(await json(box, `ws-ckpt list -w workspace-${hex} --format json`)).toEqual([
    row('test', null, ['v1', '__live__'], { tool: 'write', file: 'main.py' }),
    row('v1', 'test', ['v2']),
    row('v2', 'v1', []),
  ]);
});

test.each([
  ['-f v1 -t v2', '+  d (directory)\nM  f\n+  l (symlink)\nR  new (old → new)\n\n4 change(s)'],
  ['-f v1', '+  extra\nM  f\n-  old\n\n3 change(s)'],
])('diff %s', async (flags, expected) => {
  expect(await text(box, `ws-ckpt diff -w ./my-project ${flags}`)).toBe(expected);
});

test.each(['ws-ckpt delete -w ./my-project -s test', 'ws-ckpt delete -s test'])('%s', async (line) => {
  if (!(await names()).includes('test')) await workspace.checkpoint({ name: 'test' });
  expect(await text(box, line)).toBe('✓ Deleted: test');
  expect(await names()).not.toContain('test');
});

test.each(['ws-ckpt status', 'ws-ckpt status -w ./my-project'])('%s', async (line) => {
  expect(await text(box, line)).toMatch(
    new RegExp(
      `^Daemon Status\n +Uptime: .*\n +Filesystem: .*\n\nWORKSPACE +PATH +SNAPSHOTS\n${id} +${path} +2$`,
    ),
  );
});

test.each([
  ['ws-ckpt config', 'Workspaces: 1 total, 0 with an override'],
  ['ws-ckpt config -g', 'Global configuration'],
  ['ws-ckpt config -w ~/proj', id],
])('%s', async (line, mark) => {
  const shown = await text(box, line);
  expect(shown).toContain(mark);
  expect(shown).toMatch(/Auto-cleanup: +disabled\n +Auto-cleanup keep: +20\n/);
});

test.each([
  ['-g --enable-auto-cleanup --auto-cleanup-keep 10', 'global', true, 10],
  ['-g --enable-auto-cleanup --auto-cleanup-keep 7d', 'global', true, '7d'],
  ['-g --disable-auto-cleanup', 'global', false, '7d'],
  ['-w ~/proj --enable-auto-cleanup --auto-cleanup-keep 10', 'local', true, 10],
  ['-w ~/proj --enable-auto-cleanup --auto-cleanup-keep 7d', 'local', true, '7d'],
  ['-w ~/proj --disable-auto-cleanup', 'local', false, '7d'],
])('config %s', async (flags, scope, autoCleanup, autoCleanupKeep) => {
  expect(await text(box, `ws-ckpt config ${flags}`)).toContain('updated');
  expect(await workspace.config()).toMatchObject({
    [scope]: { autoCleanup, autoCleanupKeep },
    effective: { autoCleanup, autoCleanupKeep, coversNamed: autoCleanup },
  });
});
