import { expect, test } from 'vitest';
import { atTerminal, scratch, transcript } from '../support/index.js';

test('mounting and unmounting, and commands over several workspaces', async () => {
  const box = scratch();
  // The originals must not catch up by themselves, however slowly this runs.
  box.env.EPOCHFS_QUIET_MS = '600000';
  const lines = `
    epochfs status
    epochfs checkpoint
    epochfs checkpoint -w ws-000000
    epochfs checkpoint -w $W a/b; test ! -e $EPOCHFS_HOME
    epochfs checkpoint -w $W same; mkdir $W/sub other
    epochfs checkpoint -w other same; epochfs checkpoint -w other only
    epochfs mount $W --allow-other
    epochfs mount $W/sub
    epochfs list | tr -s ' '
    epochfs delete same
    epochfs delete only
    epochfs unmount $W/sub --forget
    epochfs unmount other --forget
    epochfs unmount $W
    epochfs rollback -w $W same`;
  expect(await transcript(box, lines, box.tmp)).toMatchInlineSnapshot(`
    "
    $ epochfs status
    No workspaces yet. Make one with \`epochfs mount DIR\`.
    $ epochfs checkpoint
    error: workspace not found: $T
    hint: run \`epochfs mount .\` to make it one, or pick another with -w
    [exit 1]
    $ epochfs checkpoint -w ws-xxxxxx
    error: workspace not found: ws-xxxxxx
    hint: \`epochfs status --all\` lists the workspaces
    [exit 1]
    $ epochfs checkpoint -w $W a/b; test ! -e $EPOCHFS_HOME
    error: the checkpoint name 'a/b' contains a slash or a backslash
    hint: choose another name, such as a-b
    $ epochfs checkpoint -w $W same; mkdir $W/sub other
    note: a backup that runs as root or stays on one filesystem skips the mount; back up $EPOCHFS_HOME, which holds the files and their history
    ✓ Checkpoint created: same
    $ epochfs checkpoint -w other same; epochfs checkpoint -w other only
    note: a backup that runs as root or stays on one filesystem skips the mount; back up $EPOCHFS_HOME, which holds the files and their history
    ✓ Checkpoint created: same
    ✓ Checkpoint created: only
    $ epochfs mount $W --allow-other
    warning: it is mounted with other options; unmount it first to change them
    ✓ Already mounted $W (ws-xxxxxx, kernel driver)
    $ epochfs mount $W/sub
    error: cannot mount $W/sub: it lies inside another workspace, $W
    hint: use that workspace, or run \`epochfs unmount --forget\` on it
    [exit 1]
    $ epochfs list | tr -s ' '
    WORKSPACE CHECKPOINT CREATED KIND MESSAGE
    $W * same YYYY-MM-DD hh:mm:ss named
    $T/other same YYYY-MM-DD hh:mm:ss named
    $T/other * only YYYY-MM-DD hh:mm:ss named

    3 checkpoints; * marks the one that the live tree follows
    $ epochfs delete same
    error: checkpoint 'same' exists in several workspaces: $T/other, $W
    hint: pick one with -w
    [exit 1]
    $ epochfs delete only
    ✓ Deleted: only
    $ epochfs unmount $W/sub --forget
    error: $W/sub is not the path of the workspace, $W
    hint: to delete all of its history, run \`epochfs unmount --forget ws-xxxxxx\`
    [exit 1]
    $ epochfs unmount other --forget
    ✓ Unmounted $T/other: 0 entries updated; its history is deleted
    $ epochfs unmount $W
    ✓ Unmounted $W: 1 entry updated; its history is kept
    $ epochfs rollback -w $W same
    error: $W is not mounted
    hint: run \`epochfs mount $W\`
    [exit 1]
    "
  `);
});

test('at a terminal: a progress bar, colour, and a shell may stand in the directory', async () => {
  const box = scratch();
  await box.sh('mkdir sub; echo 1 >sub/f');
  const shown = await atTerminal(
    box,
    `cd $W/sub; epochfs mount ..; NO_COLOR=1 epochfs checkpoint early; cd .; echo 2 >f
     epochfs unmount; cd .; echo "f is $(cat f)"`,
  );
  expect(shown).toMatch(/Importing .*\/2 files/);
  expect(shown).toContain('\x1b[32m✓\x1b[39m Mounted');
  expect(shown).toContain('\n✓ Checkpoint created: early');
  expect(shown.match(/run `cd \.`/g)).toHaveLength(2);
  expect(shown).toContain('f is 2');
  expect(shown).not.toContain('bypassed');
});

test.each([
  ['a signal', 'kill -TERM $PID', 0, 'f\n'],
  ['unmount --forget', 'epochfs unmount $W --forget', 0, 'f\n'],
  ['fusermount3', 'fusermount3 -u $W', 1, 'EPOCHFS-NOT-MOUNTED.txt\n'],
])('mount --foreground ends on %s', async (_, end, code, listing) => {
  const box = scratch();
  const job = box.spawn(['epochfs', 'mount', box.dir, '--foreground']);
  await job.printed('Mounted');
  await box.sh(`touch $W/f; ${end}`, { cwd: box.tmp, env: { PID: String(job.pid) } });
  expect((await job.result()).code).toBe(code);
  expect(await box.sh('ls')).toBe(listing);
});
