import { expect, test } from 'vitest';
import { needsRoot } from '../support/index.js';
import { edit, edited, sharedProject } from './project.js';

const project = sharedProject();

/** The command that a report gives below a line. */
const below = (said: string, lead: string) => said.split(lead)[1].split('\n')[1];

test("an undo to a person's checkpoint says whose changes went, and how to take back the turn alone", async () => {
  const { sh, turn, a, b } = project();
  await turn(a, edit(2, 'agent'));
  await turn(b, ':');
  await sh(`ck $b; ${edit(25, 'mine')}`);
  const told = async (command: string) =>
    (await sh(command))
      .replaceAll(a, 'A')
      .replaceAll(b, 'B')
      .replace(/pre-undo-\S+/, 'SAVED');
  expect((await told('epochfs undo --preview')).split('\n').slice(-4)).toEqual([
    "This takes back everyone's changes to these files since the checkpoint B, yours too.",
    'To keep them, and take back only the last turn of session A:',
    '  epochfs undo --session A',
    '',
  ]);
  expect(await told('epochfs undo')).toMatchInlineSnapshot(`
    "✓ Undid all changes since the checkpoint B: 1 change
    M  f

    This took back everyone's changes to these files since the checkpoint B, yours too.
    To get them back:
      epochfs redo
    To keep them, and take back only the last turn of session A:
      epochfs redo && epochfs undo --session A

    The state before this is saved as SAVED
    "
  `);
  expect(await sh(edited())).toBe('2:agent ');
  await sh('epochfs redo && epochfs undo --session $a');
  expect(await sh(edited())).toBe('25:mine ');
});

test.each([
  ['a turn', 1],
  ['a turn', 2],
  ['a merge', 1],
  ['a merge', 2],
])('the commands that it gives keep the edits and take back %s, after undo %i', async (step, count) => {
  const { box, sh, turn, fork, a } = project();
  if (step === 'a turn') await turn(a, edit(2, 'agent'));
  else {
    const side = await fork(a);
    await sh(edit(2, 'fork'), side.path);
    await side.merge();
  }
  await sh(`ck $b; ${edit(25, 'mine')}`);
  const said = await sh(`epochfs undo ${count} -w "$W"`, box.tmp);
  expect(said).toContain("took back everyone's changes");
  await sh(below(said, 'To keep them'), box.tmp);
  expect(await sh(edited())).toBe('25:mine ');
});

test('with no turn to offer it gives only redo, and the undo of a turn speaks of nobody else', async () => {
  const { ws, sh, turn, a } = project();
  await sh(`ck $a; ${edit(25, 'mine')}`);
  const said = await sh('epochfs undo');
  expect(said).not.toContain('To keep them');
  await sh(below(said, 'To get them back'));
  expect(await sh(edited())).toBe('25:mine ');
  await turn(a, edit(2, 'agent'));
  expect((await ws.undo()).everyone).toBeUndefined();
});

test.each([
  ['its path while it is open', ':', (path: string) => `of ${path}:`],
  ['its last checkpoint once it is closed', 'epochfs unmount "$T/$a"', () => 'of fork-a'],
  ['nothing once it is discarded', 'epochfs unmount --discard "$T/$a"', () => 'after '],
])('the undo of a merge names the fork by %s', async (_, script, name) => {
  const { ws, sh, fork, a, b } = project();
  const [side, other] = [await fork(a), await fork(b)];
  await sh(edit(2, 'fork'), side.path);
  await sh(`${edit(3, 'other')}; ck other-$b`, other.path);
  await side.merge();
  await sh(script);
  await ws.gc({ exhaustive: true });
  expect(await sh('epochfs undo')).toContain(`Undid the merge ${name(side.path)}`);
});

test.each([
  ['a save by a rename and a new file', `${edit(2, 'new')}; echo >a/new`, '2 changes'],
  ['times and the same bytes', 'touch f a; seq 101 130 >a/x', '0 changes'],
  [
    'a moved directory, and a file that was moved and saved',
    `mv a b; mv f g; ${edit(2, 'new', 'g')}`,
    '2 changes',
  ],
  ['an ignored directory and a tag', 'mkdir out; echo >out/f; git tag t', '3 changes'],
])('a rollback counts %s as the redo after it does', async (_, script, counted) => {
  const { sh } = project();
  await sh(`ck $a; ${script}`);
  expect(await sh('epochfs rollback $a')).toMatch(new RegExp(`^✓ Rolled back to \\w+: ${counted}\n`));
  expect(await sh('epochfs redo')).toContain(counted === '0 changes' ? 'Nothing differs' : `: ${counted}\n`);
});

test('a rollback reads no large files to count its changes', async () => {
  const { sh } = project();
  await sh('truncate -s 3M old; ck $a; cp old new; rm old');
  expect(await sh('epochfs rollback $a')).toMatch(/^✓ Rolled back to \w+\n/);
});

test('a change of xattrs is named, as one of mode is', async () => {
  const { box, ws, sh, a } = project();
  await box.python('for name in ("same", "changed", "gone"): os.setxattr("f", f"user.{name}", b"1")');
  await sh('ck $a');
  await box.python(
    'os.setxattr("f", "user.changed", b"2"); os.removexattr("f", "user.gone"); os.setxattr("f", "user.\\x1b", b"")',
  );
  expect(await ws.diff(a)).toMatchObject([{ path: 'f', xattrs: ['user.\x1b', 'user.changed', 'user.gone'] }]);
  const named = String.raw`(xattr user.\x1b, xattr user.changed, xattr user.gone)`;
  expect(await sh('epochfs diff $a')).toBe(`M  f ${named}\n\n1 change\n`);
  for (const command of ['diff $a --stat', 'revert $a'])
    expect(await sh(`epochfs ${command}`)).toContain(named);
});

test('a change of owner is named', async (context) => {
  needsRoot(context);
  const { sh } = project();
  expect(await sh('ck $a; chown 5:6 f; epochfs diff $a')).toBe('M  f (owner 0:0 → 5:6)\n\n1 change\n');
});
