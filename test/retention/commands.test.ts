import { afterAll, beforeAll, expect, test } from 'vitest';
import { Sandbox, transcript } from '../support/index.js';

const box = new Sandbox();
beforeAll(() => box.mount());
afterAll(() => box.dispose());

test('pin, unpin and prune', async () => {
  await box.sh('mkdir .epochfs/checkpoints/{a,b,c}');
  const lines = `
    epochfs pin a
    epochfs prune --keep 1 --dry-run
    epochfs unpin a
    epochfs prune --older-than 3M`;
  expect(await transcript(box, lines)).toMatchInlineSnapshot(`
    "
    $ epochfs pin a
    ✓ Pinned: a
    $ epochfs prune --keep 1 --dry-run
    Rule: Checkpoints that are not among the newest 1 are deleted, named ones too.

    CHECKPOINT  CREATED              KIND
    b           YYYY-MM-DD hh:mm:ss  named

    This would delete 1 checkpoint. Nothing has been changed.
    $ epochfs unpin a
    ✓ Unpinned: a
    $ epochfs prune --older-than 3M
    error: option '--older-than <age>' argument '3M' is invalid. Give a duration such as 7d, 1h30m or "3 months" (minutes are a small m).
    hint: add --help to see the usage
    [exit 2]
    "
  `);
  expect(await box.json('prune', '--keep', '2', '--older-than', '0s')).toMatchObject({
    dry_run: false,
    deleted: [{ name: 'a', kind: 'named', created_at: expect.any(String) }],
  });
});

test('config', async () => {
  const lines = `
    epochfs config -g --enable-auto-cleanup --auto-cleanup-keep 50 --covers-named >/dev/null
    epochfs config --auto-cleanup-keep 7D --max-size 20G
    env -C / epochfs config --disable-auto-cleanup`;
  expect(await transcript(box, lines)).toMatchInlineSnapshot(`
    "
    $ epochfs config -g --enable-auto-cleanup --auto-cleanup-keep 50 --covers-named >/dev/null
    $ epochfs config --auto-cleanup-keep 7D --max-size 20G
    SETTING                     VALUE  FROM
    auto_cleanup                true   global
    auto_cleanup_keep           7d     workspace
    auto_cleanup_interval_secs  86400  default
    covers_named                true   global
    max_size                    20G    workspace
    moments                     auto   default

    Checkpoints that are older than 7 days are deleted, named ones too. That is checked every day. Older automatic history also goes when it outgrows its share of the disk. Above 20G, the oldest automatic and safety checkpoints are deleted.
    File: $EPOCHFS_HOME/workspaces/ws-xxxxxx/config.json
    $ env -C / epochfs config --disable-auto-cleanup
    error: workspace not found: /
    hint: pick one with -w, or all with -g
    [exit 1]
    "
  `);
  expect(await box.json('config', '--reset')).toMatchObject({
    local: { auto_cleanup_keep: null, max_size: null },
    effective: { auto_cleanup_keep: 50, max_size: 0, covers_named: true },
  });
});

test('schedule', async () => {
  const lines = `
    epochfs schedule add "0  12 * * MON"
    epochfs schedule add "0 25 * * *"
    epochfs schedule list
    epochfs schedule remove "0 12 * * mon"
    epochfs schedule remove abc`;
  expect(await transcript(box, lines)).toMatchInlineSnapshot(`
    "
    $ epochfs schedule add "0  12 * * MON"
    ✓ Scheduled: 0 12 * * mon (78da56), next at YYYY-MM-DD hh:mm:ss
    $ epochfs schedule add "0 25 * * *"
    error: '0 25 * * *' is not a schedule: Invalid value for hour: 25
    hint: give minute, hour, day, month and weekday in quotes, such as "0 12 * * *"; or @hourly, @daily, @weekly or @monthly
    [exit 1]
    $ epochfs schedule list
    ID      SCHEDULE      NEXT
    78da56  0 12 * * mon  YYYY-MM-DD hh:mm:ss
    $ epochfs schedule remove "0 12 * * mon"
    ✓ Removed: 0 12 * * mon (78da56)
    $ epochfs schedule remove abc
    error: schedule not found: abc
    hint: \`epochfs schedule list\` shows the schedules
    [exit 1]
    "
  `);
});
