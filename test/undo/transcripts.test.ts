import { expect, test } from 'vitest';
import { atTerminal, mounted, openFixture, transcript } from '../support/index.js';

test('what the commands print', async () => {
  const { box, ws, sh, turn, fork } = await openFixture(await mounted('echo build >.gitignore; seq 3 >f'));
  await sh('ck base; echo >dropped; ck dead-end');
  await ws.rollback('base');
  await turn('A', String.raw`seq 2 5 >f; mkdir build; touch build/{x,y}; printf '\0' >logo; ln -s f link`);
  await sh('echo mine >>f; echo mine >notes; ck mine');
  await (await fork('try')).checkpoint({ name: 'idea', message: 'another way' });
  const lines = `
    epochfs log
    epochfs log f
    epochfs sessions
    epochfs chain
    epochfs show after-turn-1
    epochfs diff base --patch -- f
    epochfs undo --session A --preview
    epochfs undo --session A
    epochfs revert base f notes
    epochfs redo`;
  expect(await transcript(box, lines)).toMatchInlineSnapshot(`
    "
    $ epochfs log
    ● idea  YYYY-MM-DD hh:mm:ss  (head of $T/try)  another way
    @ mine  YYYY-MM-DD hh:mm:ss  (you are here)
    ● after-turn-1-YYYYMMDDThhmmss.sss  YYYY-MM-DD hh:mm:ss  (session A)
    ● before-turn-1-YYYYMMDDThhmmss.sss  YYYY-MM-DD hh:mm:ss  (session A)
    │ ○ dead-end  YYYY-MM-DD hh:mm:ss  (abandoned)
    ●─╯ base  YYYY-MM-DD hh:mm:ss
    ● mount-YYYYMMDDThhmmss.sss  YYYY-MM-DD hh:mm:ss  As it was mounted
    $ epochfs log f
    REF                               TIME                 CHANGE    SIZE  BY         MESSAGE
    mine                              YYYY-MM-DD hh:mm:ss  modified  13 B  a person
    after-turn-1-YYYYMMDDThhmmss.sss  YYYY-MM-DD hh:mm:ss  modified  8 B   A, turn 1
    mount-YYYYMMDDThhmmss.sss         YYYY-MM-DD hh:mm:ss  added     6 B   the mount  As it was mounted
    $ epochfs sessions
    SESSION  STARTED              TURNS  CHECKPOINTS  LATEST
    A        YYYY-MM-DD hh:mm:ss  1      2            after-turn-1-YYYYMMDDThhmmss.sss
    $ epochfs chain
    Session A
    CHECKPOINT                         CREATED              TURN     MESSAGE
    after-turn-1-YYYYMMDDThhmmss.sss   YYYY-MM-DD hh:mm:ss  1 end
    before-turn-1-YYYYMMDDThhmmss.sss  YYYY-MM-DD hh:mm:ss  1 start
    $ epochfs show after-turn-1
    after-turn-1-YYYYMMDDThhmmss.sss
    Created:  YYYY-MM-DD hh:mm:ss
    Kind:     automatic
    Parent:   before-turn-1-YYYYMMDDThhmmss.sss
    Session:  A, end of turn 1

    M  f       +2 -1
    +  link    (symlink)
    +  logo    (binary)
    …  build/  (3 changes, folded)

    3 changes, +3 -1; --all unfolds the rest
    $ epochfs diff base --patch -- f
    diff --git a/f b/f
    index 01e79c32a8c99c557f0757da7cb6d65b3414466d..4faa7c66b70c5d47570979077fdc44d8d50a3d56 100644
    --- a/f
    +++ b/f
    @@ -1,3 +1,5 @@
    -1
     2
     3
    +4
    +5
    +mine
    $ epochfs undo --session A --preview
    This would undo turn 1 of session A. Nothing has been changed.

    To be written: 1. To be deleted: 5.
    -  build (directory)
    -  build/x
    -  build/y
    M  f
    -  link (symlink)
    -  logo

    Turns that are dropped:
      turn 1 of A

    Others' edits that are overwritten:
      f (no session, A)

    Conflicts, which need --markers or --force:
      f
    $ epochfs undo --session A
    error: conflict, so nothing was changed: someone else also changed f
    hint: --markers writes both versions of the lines that overlap; --force overwrites their changes, after saving them in a checkpoint
    [exit 1]
    $ epochfs revert base f notes
    ✓ Reverted to base: 2 changes
    M  f
    -  notes
    $ epochfs redo
    ✓ Forward to mine: 2 changes
    M  f
    +  notes

    The state before this is saved as pre-redo-YYYYMMDDThhmmss.sss.
    "
  `);
});

test('names and messages cannot drive a terminal', async () => {
  const { box, ws, sh, fork } = await openFixture(await mounted());
  const [hostile, session] = ['x\x1b]0;title\x07\r\x9b2J\u202e', 'S\u202e'];
  box.env.NAME = hostile;
  await sh('mkdir .git; echo "ref: refs/heads/$NAME" >.git/HEAD; touch "$NAME"; ck base; rm "$NAME"');
  await ws.checkpoint({ name: 'only\u202e', session, only: [hostile], message: hostile, metadata: hostile });
  const { path } = await fork(hostile);
  await sh('echo "$NAME" >"$NAME"', path);
  await ws.run(['sh', '-c', 'echo "$0" >"$0"; echo >>"$0"; echo 1234 >.git/HEAD', hostile], { session });
  const commands = [
    'log',
    'log "$NAME"',
    'show only',
    'sessions',
    'chain',
    'diff base --stat',
    'diff base --patch',
    'revert base --preview',
    'merge "$T/$NAME"',
    'merge "$T/$NAME" --force',
  ];
  const output = await atTerminal(
    box,
    `cd $W; export NO_COLOR=1; ${commands.map((line) => `epochfs ${line} || :`).join('; ')}`,
  );
  expect(output.replaceAll('\r\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(output.match(/error:.*/g)).toEqual([
    expect.stringContaining(String.raw`changed x\x1b]0;title\x07\r\x9b2J\u202e`),
  ]);
});
