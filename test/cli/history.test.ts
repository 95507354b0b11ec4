import { expect, test } from 'vitest';
import { scratch, sharedServer, transcript } from '../support/index.js';

const server = sharedServer();

test('checkpoint, list and delete', async () => {
  const lines = String.raw`
    epochfs list
    epochfs checkpoint one -m $'two\nlines \e[31m'
    epochfs cp -s 日本 --pin
    epochfs checkpoint
    epochfs checkpoint one
    epochfs checkpoint latest
    epochfs checkpoint --metadata '{turn: 3}' 2>&1 | cut -d: -f1,2
    epochfs list
    epochfs delete 日
    epochfs delete -s 日 --force`;
  expect(await transcript(await server.mounted(), lines)).toMatchInlineSnapshot(`
    "
    $ epochfs list
    No checkpoints yet. Take one with \`epochfs checkpoint\`.
    $ epochfs checkpoint one -m $'two\\nlines \\e[31m'
    ✓ Checkpoint created: one
    $ epochfs cp -s 日本 --pin
    ✓ Checkpoint created: 日本
    $ epochfs checkpoint
    ✓ Checkpoint created: ckpt-YYYYMMDDThhmmss.sss
    $ epochfs checkpoint one
    error: checkpoint 'one' already exists
    hint: choose another name, or delete that checkpoint
    [exit 1]
    $ epochfs checkpoint latest
    error: the checkpoint name 'latest' is reserved
    hint: choose another name, such as latest-1
    [exit 1]
    $ epochfs checkpoint --metadata '{turn: 3}' 2>&1 | cut -d: -f1,2
    error: --metadata is not JSON
    hint: give it like this
    [exit 1]
    $ epochfs list
      CHECKPOINT                CREATED              KIND    MESSAGE
      one                       YYYY-MM-DD hh:mm:ss  named   two\\nlines \\x1b[31m
      日本                      YYYY-MM-DD hh:mm:ss  pinned
    * ckpt-YYYYMMDDThhmmss.sss  YYYY-MM-DD hh:mm:ss  named

    3 checkpoints; * marks the one that the live tree follows
    $ epochfs delete 日
    error: checkpoint '日本' is pinned
    hint: add --force to delete it
    [exit 1]
    $ epochfs delete -s 日 --force
    ✓ Deleted: 日本
    "
  `);
});

test('diff and rollback, also from a directory that the rollback removed', async () => {
  const box = await server.mounted(
    'mkdir d; echo 1 | tee d/f edited gone moved mode >/dev/null; chmod 644 mode',
  );
  const lines = String.raw`
    epochfs checkpoint base
    echo 2 >edited; rm gone; mv moved here; mv d e; chmod 755 mode; ln -s x $'l\e\xff'; mkdir new; cd new
    epochfs diff base
    epochfs checkpoint busy; epochfs diff -f busy -t latest; touch unsaved
    epochfs rollback b
    epochfs rollback -n 9
    epochfs rollback -n 1 --preview
    epochfs rollback -n 2
    epochfs rollback -s pre-; cd .; ls`;
  expect(await transcript(box, lines)).toMatchInlineSnapshot(`
    "
    $ epochfs checkpoint base
    ✓ Checkpoint created: base
    $ echo 2 >edited; rm gone; mv moved here; mv d e; chmod 755 mode; ln -s x $'l\\e\\xff'; mkdir new; cd new
    $ epochfs diff base
    R  d → e (directory)
    M  edited
    -  gone
    R  moved → here
    +  l\\x1b\\xff (symlink)
    M  mode (mode 100644 → 100755)
    +  new (directory)

    7 changes
    $ epochfs checkpoint busy; epochfs diff -f busy -t latest; touch unsaved
    ✓ Checkpoint created: busy
    No differences found.
    $ epochfs rollback b
    error: ambiguous checkpoint prefix 'b': 2 matches
    hint: give more of the name: busy; base
    [exit 1]
    $ epochfs rollback -n 9
    error: checkpoint not found: this line has only 3
    hint: \`epochfs list\` shows the checkpoints
    [exit 1]
    $ epochfs rollback -n 1 --preview
    A rollback to busy would do this. Nothing has been changed.
    Your unsaved work would first be saved as a checkpoint.

    To be written: 0. To be deleted: 1.
    -  new/unsaved
    $ epochfs rollback -n 2
    ✓ Rolled back to base: 8 changes
      Your unsaved work is saved as pre-rollback-YYYYMMDDThhmmss.sss.
      To return to where you were: epochfs rollback pre-rollback-YYYYMMDDThhmmss.sss
    $ epochfs rollback -s pre-; cd .; ls
    ✓ Rolled back to pre-rollback-YYYYMMDDThhmmss.sss: 8 changes
      To return to where you were: epochfs rollback base
    unsaved
    "
  `);
});

test('a relative path starts at the current directory, even if that has been removed', async () => {
  const box = await server.mounted('mkdir d; echo 1 | tee f d/f d/g >/dev/null; ln -s $W $T/link');
  await box.sh(`ck base; echo 2 >f; cd $T/link/d; rm -r ../d
    epochfs run -- touch ran 2>$T/refusal || true
    epochfs purge f --yes
    epochfs revert base .
    epochfs run -- touch ran`);
  expect(await box.sh('cat f; ls . d')).toBe('2\n.:\nd\nf\n\nd:\ng\nran\n');
  expect(await box.sh('cat $T/refusal')).toContain(`the current directory, ${box.dir}/d, has been removed`);
});

test('an empty path or name, as from an unset variable, is bad usage', async () => {
  const box = scratch();
  for (const words of ['revert a', 'purge a', 'diff', 'diff a --', 'checkpoint', 'checkpoint --only a']) {
    const { stdout } = await box.trySh(`epochfs ${words} '' 2>&1 || echo $?`);
    expect(stdout, words).toMatch(/It is (empty|blank)\.\nhint: .*\n2\n$/);
  }
});

test('a fork, session, pattern or reader that matches nothing is named', async () => {
  expect(
    await transcript(
      await server.mounted('touch f'),
      'epochfs merge ../none\nepochfs list --session none\nepochfs diff latest -- "*.js"\nepochfs resume gemini',
    ),
  ).toMatchInlineSnapshot(`
      "
      $ epochfs merge ../none
      error: workspace not found: ../none
      hint: \`epochfs status --all\` lists the workspaces
      [exit 1]
      $ epochfs list --session none
      Session none has no checkpoints. \`epochfs sessions\` lists the sessions.
      $ epochfs diff latest -- "*.js"
      warning: '*.js' is taken as a path, not as a pattern
      error: *.js does not exist in either state
      hint: \`epochfs log PATH\` shows where it does
      [exit 1]
      $ epochfs resume gemini
      error: 'gemini' is neither a target nor a handoff
      hint: the targets are claude, codex, glm, plain, and \`epochfs list --handoffs\` shows the handoffs
      [exit 1]
      "
    `);
});

test('bad usage exits with 2', async () => {
  const lines = `
    epochfs rollbak
    epochfs rollback
    epochfs rollback a -n 1
    epochfs rollback -n 0
    epochfs diff a -f b
    epochfs mount . --driver nfs
    epochfs list -w ' '
    epochfs list --format xml`;
  expect(await transcript(scratch(), lines)).toMatchInlineSnapshot(`
    "
    $ epochfs rollbak
    error: unknown command 'rollbak'
    (Did you mean rollback?)
    hint: add --help to see the usage
    [exit 2]
    $ epochfs rollback
    error: give REF, -s or -n
    hint: add --help to see the usage
    [exit 2]
    $ epochfs rollback a -n 1
    error: give only one of REF, -s or -n
    hint: add --help to see the usage
    [exit 2]
    $ epochfs rollback -n 0
    error: option '-n, --num-ancestors <n>' argument '0' is invalid. Give a whole number, 1 or more.
    hint: add --help to see the usage
    [exit 2]
    $ epochfs diff a -f b
    error: give only one of A and -f
    hint: add --help to see the usage
    [exit 2]
    $ epochfs mount . --driver nfs
    error: option '--driver <driver>' argument 'nfs' is invalid. Allowed choices are kernel, fuse-native.
    hint: add --help to see the usage
    [exit 2]
    $ epochfs list -w ' '
    error: option '-w, --workspace <dir|id>' argument ' ' is invalid. It is blank.
    hint: add --help to see the usage
    [exit 2]
    $ epochfs list --format xml
    error: option '--format <format>' argument 'xml' is invalid. Allowed choices are table, text, json.
    hint: add --help to see the usage
    [exit 2]
    "
  `);
});
