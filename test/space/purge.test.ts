import { expect, test } from 'vitest';
import { openWorkspace, sharedServer } from '../support/index.js';

const server = sharedServer();

/** `secret NAME` prints bytes that do not compress, and keeps them for `inStore`. */
const SECRET = 'secret() { head -c 300 /dev/urandom | tr -d "\\0\\n" | tee $T/$1; }; ';
const CHECKPOINT = 'ck() { mkdir .epochfs/checkpoints/$1; }; ';

async function prepared(script: string) {
  const box = await server.mounted();
  const workspace = await openWorkspace(box);
  await box.sh(SECRET + CHECKPOINT + script);
  return {
    box,
    workspace,
    inStore: async (name: string) =>
      (await box.sh(`LC_ALL=C grep -rlaFf $T/${name} $EPOCHFS_HOME || true`)) !== '',
    expectSound: async () => expect((await workspace.fsck({ deep: true })).problems).toEqual([]),
  };
}

test('a file that was renamed or linked keeps its other names, and purge names them', async () => {
  const { box, workspace, inStore, expectSound } = await prepared(
    'secret one >old; secret two >first; ln first second; ck a; mv old new; ck b; ls -l .epochfs/checkpoints/a',
  );
  expect((await workspace.purge(['old', 'first'])).stillHeldBy).toEqual(['new', 'second']);
  expect(
    await box.sh(
      'cmp new $T/one; cmp second $T/two; stat -c %h second .epochfs/checkpoints/a/second; ls .epochfs/checkpoints/a',
    ),
  ).toBe('1\n1\nsecond\n');
  await expectSound();
  expect((await workspace.purge(['new', 'second'])).stillHeldBy).toEqual([]);
  expect([await inStore('one'), await inStore('two')]).toEqual([false, false]);
  await expectSound();
});

test('purge follows a moved parent, and refuses a directory that has been elsewhere', async () => {
  const { box, workspace, inStore, expectSound } = await prepared(
    'mkdir d; secret one >d/key; touch d/kept; ck a; mv d e',
  );
  await expect(workspace.purge('d')).rejects.toHaveProperty('code', 'CONFLICT');
  expect((await workspace.purge('e/key')).paths).toEqual(['d/key', 'e/key']);
  expect(await box.sh('ls e; ls .epochfs/checkpoints/a/d')).toBe('kept\nkept\n');
  expect(await inStore('one')).toBe(false);
  await expectSound();
});

test('purge reaches forks, and warns of a file that is still open', async () => {
  const { box, workspace, inStore, expectSound } = await prepared('secret one >key; touch kept; ck a');
  await (await workspace.fork(`${box.tmp}/fork`)).close();
  const holder = box.start('exec 3<key; echo ready; read; dd iflag=direct <&3 | cmp - $T/one');
  await holder.printed('ready');
  const { live, warnings } = await workspace.purge('key');
  expect([live.length, warnings]).toEqual([2, [expect.stringContaining('open')]]);
  expect(await box.sh('ls; ls $T/fork')).toBe('kept\nkept\n');
  holder.send();
  await holder.output();
  await workspace.gc({ exhaustive: true });
  expect(await inStore('one')).toBe(false);
  await expectSound();
});

test('purge changes nothing until it is confirmed', async () => {
  const { box, workspace } = await prepared('echo x >key; ck a');
  const refused = await box.trySh('echo n | epochfs purge key');
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('key (1 file) from 1 checkpoint'),
  });
  await expect(workspace.purge('.')).rejects.toHaveProperty('code', 'INVALID_PATH');
  await expect(workspace.purge('other')).rejects.toHaveProperty('code', 'PATH_NOT_FOUND');
  expect(
    await box.sh(
      'cat key; echo y | epochfs purge key >/dev/null; ls . .epochfs/checkpoints/a | grep -c key || true',
    ),
  ).toBe('x\n0\n');
});

test('du tells live data from history, by checkpoint and by directory', async () => {
  const { box, workspace } = await prepared(
    'mkdir -p d/e; head -c 5000 /dev/zero >d/e/gone; head -c 300 /dev/zero >top; ck a; rm d/e/gone; head -c 20 /dev/zero >d/new; ck b',
  );
  expect(await workspace.du()).toMatchObject({
    checkpoints: [
      { name: 'a', addedBytes: 5300, exclusiveBytes: 5000 },
      { name: 'b', addedBytes: 20, exclusiveBytes: 0 },
    ],
    paths: [
      { path: '.', liveBytes: 320, historyBytes: 5000 },
      { path: 'd', liveBytes: 20, historyBytes: 5000 },
      { path: 'top', liveBytes: 300, historyBytes: 0 },
    ],
  });
  expect(await box.sh('epochfs du --depth 2')).toMatch(/^d\/e /m);
});
