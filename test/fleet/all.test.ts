/** `gc`, `fsck` and `prune` with `--all`. */
import { expect, test } from 'vitest';
import { FIRST_SEGMENT, flip, storePath } from '../faults/damage.js';
import { mounted, scratch, transcript } from '../support/index.js';

test('every workspace is covered, mounted or not, and one that fails stops no other', async () => {
  const box = await mounted();
  const run = async (...args: string[]) => {
    const { code, stdout } = await box.epochfs(...args, '--all', '--json');
    return [code, ...JSON.parse(stdout)];
  };
  await box.sh('echo precious-bytes >f; ck one; ck two');
  const segment = storePath(box, FIRST_SEGMENT);
  await box.sh(`for name in a b; do mkdir $T/$name; epochfs mount $T/$name; ck -w $T/$name one; ck -w $T/$name two; done
    epochfs unmount $T/b`);
  const [a, b, w] = [`${box.tmp}/a`, `${box.tmp}/b`, box.dir].map((path) => ({
    path,
    ws_id: expect.stringMatching(/^ws-/),
  }));
  expect(await run('fsck')).toMatchObject([0, ...[a, b, w].map((one) => ({ ...one, ok: true }))]);

  flip(segment, 'precious-bytes');
  expect(await run('fsck', '--deep')).toMatchObject([1, { ok: true }, { ok: true }, { ...w, ok: false }]);

  const [, { ws_id: id }] = await run('prune', '--dry-run');
  await box.sh(`epochfs unmount $T/a`);
  await box.killDaemons();
  await box.sh(`rm -r $EPOCHFS_HOME/workspaces/${id}/store; touch $EPOCHFS_HOME/workspaces/${id}/store`, {
    cwd: '/',
  });
  const freed = { freed_bytes: expect.any(Number) };
  expect(await run('gc')).toMatchObject([1, { ...a, error: { code: expect.any(String) } }, freed, freed]);
  expect(await transcript(box, 'epochfs prune --all --keep 1', '/')).toMatchInlineSnapshot(`
    "
    $ epochfs prune --all --keep 1
    error: $T/a: EEXIST: file already exists, mkdir '$EPOCHFS_HOME/workspaces/ws-xxxxxx/store'
    hint: remove the cause and try again
    $T/b
      Rule: Checkpoints that are not among the newest 1 are deleted, named ones too.

      CHECKPOINT  CREATED              KIND
      one         YYYY-MM-DD hh:mm:ss  named

      ✓ Deleted 1 checkpoint
    $W
      Rule: Checkpoints that are not among the newest 1 are deleted, named ones too.

      CHECKPOINT  CREATED              KIND
      one         YYYY-MM-DD hh:mm:ss  named

      ✓ Deleted 1 checkpoint
    [exit 1]
    "
  `);
  expect(await box.checkpoints()).toEqual(['two']);
});

test('with no workspace there is nothing to do, and -w contradicts it', async () => {
  const lines = `
    epochfs gc --all
    epochfs fsck --all --json
    epochfs prune --all -w .`;
  expect(await transcript(scratch(), lines)).toMatchInlineSnapshot(`
    "
    $ epochfs gc --all
    There is no workspace.
    $ epochfs fsck --all --json
    []
    $ epochfs prune --all -w .
    error: option '--all' cannot be used with option '-w, --workspace <dir|id>'
    hint: add --help to see the usage
    [exit 2]
    "
  `);
});
