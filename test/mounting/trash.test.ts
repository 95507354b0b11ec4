import { expect, test } from 'vitest';
import { mounted, openFixture, REPOSITORY } from '../support/index.js';

const PROJECT = `${REPOSITORY}; echo /.env >.gitignore; git add -A; git commit -qm rules; echo secret >.env`;
const STAGED = 'git add -A; git status --porcelain';

test.for(['kernel', 'fuse-native'])(
  'with the %s driver a file can be moved to the trash, and git never sees it',
  async (driver, { skip }) => {
    skip(driver === 'fuse-native' && process.arch !== 'x64', 'needs x86-64');
    const box = await mounted(PROJECT, '--driver', driver);
    expect(await box.sh(`gio trash .env; ${STAGED}`)).toBe('');
    expect(await box.sh('cd .Trash-$UID; cat files/.env; grep Path info/.env.trashinfo')).toBe(
      'secret\nPath=.env\n',
    );
    await box.unmount();
    expect(await box.sh(STAGED)).toBe('');
  },
);

test('a trash that git has already looked into is hidden at its next use', async () => {
  const box = await mounted(`${PROJECT}; mkdir -p .Trash-$UID/files; echo old >.Trash-$UID/files/old`);
  expect(await box.sh('git status --porcelain')).toContain('.Trash');
  expect(await box.sh(`gio trash .env; ${STAGED}; ls -A .Trash-$UID`)).toBe('.gitignore\nfiles\ninfo\n');
});

test("the undo of a turn brings back what it trashed, and someone else's file stays hidden", async () => {
  const { sh, turn, ws } = await openFixture(await mounted(PROJECT));
  await turn('agent', 'gio trash f');
  await sh('gio trash .env');
  await ws.undo();
  expect(await sh(`cat f .Trash-$UID/files/.env; ${STAGED}`)).toBe('1\nsecret\n');
});

test('a directory that only looks like a trash is left alone', async () => {
  const box = await mounted('mkdir -p d/.Trash-0/files .Trash-x/files; touch a b');
  expect(await box.sh('mv a d/.Trash-0/files; mv b .Trash-x/files; find . -name .gitignore')).toBe('');
});
