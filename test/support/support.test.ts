import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ordinaryUser, Sandbox, scratch } from './index.js';

test('a script stops at its first failure, and a hung one times out', async () => {
  const box = scratch();
  await expect(box.sh('false | cat; echo reached')).rejects.toThrow('exited with 1');
  await expect(box.sh('sleep 100', { timeout: 50 })).rejects.toThrow('timed out');
});

test.each([
  ['content', 'echo 2 >f'],
  ['mode', 'chmod +x f'],
  ['type', 'rm f; mkfifo f'],
  ['link target', 'ln -sfn g l'],
  ['name that is not UTF-8', "mv $'n\\xfe' $'n\\xff'"],
  ['mtime', 'touch -d @1 f'],
  ['xattr', 'setfattr -n user.k -v 1 f'],
])('two trees differ by a %s', async (_, change) => {
  const box = scratch();
  await box.sh("echo 1 >f; ln -s f l; touch $'n\\xfe'");
  const tree = () => box.tree(box.dir, change.match(/^(touch|setfattr)/) ? ['mtime', 'xattrs'] : []);
  const before = await tree();
  expect(await tree()).toEqual(before);
  await box.sh(change);
  expect(await tree()).not.toEqual(before);
});

test('the ordinary user is not root, and has the tools and /dev/fuse', async () => {
  const box = await ordinaryUser();
  expect(await box.sh('exec 3<>/dev/fuse; touch f; node -p "process.getuid() > 0"')).toBe('true\n');
  expect(await box.python('report(os.listdir())')).toEqual([['f']]);
});

test('dispose ends the jobs and removes the directories', async () => {
  const box = new Sandbox();
  const job = box.start('echo ready; sleep 100');
  await job.printed('ready');
  await box.dispose();
  expect((await job.result()).code).toBeNull();
  expect(existsSync(box.root)).toBe(false);
});
