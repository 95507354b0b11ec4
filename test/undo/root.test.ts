import { describe, expect, test } from 'vitest';
import { needsRoot, pathsOf, sharedFixture } from '../support/index.js';

const setXattr = (name: string, value: string) =>
  `python3 -S -c 'import os; os.setxattr(".", "${name}", bytes.fromhex("${value}"))'`;
/** The owner has rwx, and user 1234, the group, the mask and others r-x, so the mode stays 755. */
const ACL = '0200000001000700ffffffff02000500d204000004000500ffffffff10000500ffffffff20000500ffffffff';
const SHOW = `stat -c '%a %u:%g' .; python3 -S -c 'import os; print(sorted(os.listxattr(".")))'`;

describe("the root's attributes", () => {
  const fixture = sharedFixture();

  test.for([
    ['mode', 'chmod 777 .', { oldMode: '40755', newMode: '40777' }],
    ['xattr', setXattr('user.note', '61'), { xattrs: ['user.note'] }],
    ['ACL', setXattr('system.posix_acl_access', ACL), { xattrs: ['system.posix_acl_access'] }],
    ['owner', 'chown 1234:1234 .', { newOwner: '1234:1234' }],
  ] as const)('a new %s is shown, undone, redone and reverted', async ([what, command, shown], context) => {
    if (what === 'owner') needsRoot(context);
    const { ws, sh, as, a } = fixture();
    const before = await sh(`chmod 755 .; ck $a; ${SHOW}`);
    await as(a, command);
    const after = await sh(SHOW);
    expect(after).not.toBe(before);
    const change = { kind: 'modified', path: '.', type: 'directory' };
    expect(await ws.diff(a)).toMatchObject([{ ...change, ...shown, sessions: [a] }]);
    expect(await ws.undo()).toMatchObject({ changes: [change], written: ['.'] });
    expect(await sh(SHOW)).toBe(before);
    await ws.redo();
    expect(await sh(SHOW)).toBe(after);
    expect(await sh(`epochfs revert $a . >&2; ${SHOW}`)).toBe(before);
    expect(await ws.diff(a)).toEqual([]);
  });

  test('go back with their turn alone, whatever is ignored, and stay in a revert of other paths', async () => {
    const { ws, sh } = fixture();
    const turn = (command: string) => sh(`epochfs run --session $a -- sh -c '${command}'`);
    await sh(`chmod 755 .; echo '.*' >.gitignore; mkdir -m 755 d; ck $a`);
    await turn('touch d/f');
    await turn('chmod 777 .');
    await sh(`touch mine; ${setXattr('user.mine', '61')}`);
    expect(pathsOf((await ws.undo()).changes)).toEqual(['.']);
    expect(await sh(`${SHOW}; ls d/f mine`)).toMatch(/^755 .*\n.*user\.mine.*\nd\/f\nmine\n$/);
    await turn('chmod -R 777 .');
    await ws.undo();
    expect(await sh('stat -c %a . d')).toBe('755\n755\n');
    expect(await sh('chmod 700 . d; epochfs revert $a d >&2; stat -c %a . d')).toBe('700\n755\n');
  });

  test('are in every form of diff and in the count of a rollback, and its times and size are not', async () => {
    const { ws, sh, a } = fixture();
    await sh('chmod 755 .; ck $a; touch new .');
    expect(pathsOf(await ws.diff(a))).toEqual(['new']);
    await sh('rm new; chmod 777 .');
    expect(await sh('epochfs diff $a --stat')).toContain('M  .  (directory, mode 40755 → 40777)');
    expect(await sh('epochfs diff $a --patch')).toBe('# directory changed, and not in this patch: .\n');
    expect(await sh('epochfs rollback $a 2>&1')).toContain(': 1 change');
  });

  test('are merged from a fork that changed them, and conflict if both sides did', async () => {
    const { ws, sh, fork } = fixture();
    await sh('chmod 755 .');
    const one = await fork('one');
    await sh('chmod 750 .; touch $T/one/made');
    expect(pathsOf((await one.merge()).changes)).toEqual(['made']);
    await sh('chmod 700 $T/one');
    await expect(one.merge()).rejects.toThrow(/someone else also changed \.$/);
    await sh('chmod 755 .');
    expect(pathsOf((await one.merge()).changes)).toEqual(['.']);
    expect(await sh('stat -c %a .')).toBe('700\n');
    await ws.undo();
    expect(await sh('stat -c %a .')).toBe('755\n');
  });
});
