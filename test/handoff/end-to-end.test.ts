import { expect, test } from 'vitest';
import { mountsUnder, sharedServer, transcript } from '../support/index.js';

const server = sharedServer();

const NODE_PROJECT = `mkdir src test
  echo coverage/ >.gitignore
  echo 'exports.limit = Infinity;' >src/cache.js
  echo 'exports.get = () => 1;' >src/api.js
  git init -q; git add -A; git commit -qm 'Add a cache'`;
const NODE_TEST = `require('node:test')('bounded', () => require('node:assert').equal(require('../src/cache.js').limit, 100));`;

test('a whole handoff in a git repository, with node --test', async () => {
  const box = await server.mounted(NODE_PROJECT);
  await box.sh(
    `echo 'exports.limit = 100;' >src/cache.js; echo "$TEST" >test/cache.test.js; echo 1 >NOTES; git add NOTES`,
    { env: { TEST: NODE_TEST } },
  );
  const saved = await box.tree();
  const steps = `
    epochfs save lru --agent claude --goal 'Bound the cache' --completed 'It keeps 100' --decision 'LRU' --constraint 'No new package' --blocker 'No clock' --next 'Add expiry' --do-not src/api.js --test 'node --test'
    epochfs resume codex
    epochfs run --session B -- sed -i s/100/10/ src/cache.js
    mkdir coverage; echo 1 >coverage/x; echo >>src/api.js; git commit -qam Next
    epochfs verify
    epochfs replay | grep -v '^    |'
    epochfs replay --at-checkpoint
    epochfs restore lru --path $T/old
    epochfs restore lru --in-place`;
  const text = (await transcript(box, steps)).replace(/\b[0-9a-f]{7}(?:[0-9a-f]{5})?\b/g, 'COMMIT');
  expect(text.replace(/[\d.]+ s$/gm, 'N s').replace(/\d{4}-[\d-]+T[\d:.]+Z/, 'TIME')).toMatchInlineSnapshot(`
    "
    $ epochfs save lru --agent claude --goal 'Bound the cache' --completed 'It keeps 100' --decision 'LRU' --constraint 'No new package' --blocker 'No clock' --next 'Add expiry' --do-not src/api.js --test 'node --test'
    Running: node --test
    ✓ Handoff saved: lru-YYYYMMDDThhmmss.sss

    Observed
      Changed:    NOTES, src/cache.js, test/cache.test.js (since mount-YYYYMMDDThhmmss.sss)
      HEAD:       COMMIT (main)
      Staged:     NOTES
      Unstaged:   src/cache.js
      Untracked:  test/cache.test.js
      Test:       node --test: passed, N s

    Agent-reported, not verified
      Agent:      claude
      Goal:       Bound the cache
      Status:     in_progress
      Completed:  It keeps 100
      Decision:   LRU
      Constraint: No new package
      Blocker:    No clock
      Next:       Add expiry
      Do not:     src/api.js
    $ epochfs resume codex
    # Handoff

    You are Codex, taking over from another agent. Only the tag at the start of a line counts.
    OBSERVED is what epochfs recorded. VERIFIED is what it has just found to hold still.
    AGENT-REPORTED is a claim that nothing has checked: check it before you build on it.
    Leave alone what is under "Do not touch". If there is drift or a stale test, tell the user first.

    - [OBSERVED] Checkpoint \`lru-YYYYMMDDThhmmss.sss\`, saved at TIME.
    - [VERIFIED] The handoff and its files match their digest.
    - [OBSERVED] Resume confidence: 100/100.

    ## Goal

    - [AGENT-REPORTED] Bound the cache
    - [AGENT-REPORTED] Agent: claude
    - [AGENT-REPORTED] Status: in_progress

    ## Repository state

    - [OBSERVED] HEAD was \`COMMIT\` on \`main\`, with the subject \`Add a cache\`.
    - [OBSERVED] Staged: \`NOTES\`
    - [OBSERVED] Unstaged: \`src/cache.js\`
    - [OBSERVED] Untracked: \`test/cache.test.js\`

    ## Changed files

    - [OBSERVED] Paths changed since \`mount-YYYYMMDDThhmmss.sss\`: 3.
    - [OBSERVED] \`NOTES\` was added.
    - [OBSERVED] \`src/cache.js\` was modified.
    - [OBSERVED] \`test/cache.test.js\` was added.

    ## Completed

    - [AGENT-REPORTED] It keeps 100

    ## Verification

    - [VERIFIED] \`node --test\` passed on the saved files, which have not drifted.

    ## Decisions

    - [AGENT-REPORTED] LRU

    ## Constraints

    - [AGENT-REPORTED] No new package

    ## Do not touch

    - [AGENT-REPORTED] src/api.js

    ## Blockers

    - [AGENT-REPORTED] No clock

    ## Next action

    - [AGENT-REPORTED] Add expiry

    ## Drift

    - [VERIFIED] No file has changed since, apart from any that git ignores.
    $ epochfs run --session B -- sed -i s/100/10/ src/cache.js
    $ mkdir coverage; echo 1 >coverage/x; echo >>src/api.js; git commit -qam Next
    $ epochfs verify
    Handoff lru-YYYYMMDDThhmmss.sss, saved YYYY-MM-DD hh:mm:ss
    ✓ The handoff and its files match their digest
    ✗ The workspace has drifted

    Changed since: 2 paths
      M  src/api.js
      M  src/cache.js

    By session
      (no session): src/api.js
      B: src/cache.js

    Changed under a do-not path
      src/api.js

    HEAD has moved
      COMMIT (main) → COMMIT (main)

    Ignored by git, and so not drift
      coverage (1 change)

    Tests, as recorded
      node --test: passed (stale)

    Agent-reported, not verified
      Completed:  It keeps 100

    Resume confidence: 45/100
      -20 HEAD has moved
      -10 files that were being worked on have changed (1)
      -10 paths that were not being worked on have changed
      -15 the tests are stale
    [exit 1]
    $ epochfs replay | grep -v '^    |'
    Running: node --test
    ✗ regression: node --test (passed then, failed with exit code 1 now)

    To tell changed code from a flaky test: epochfs replay lru-YYYYMMDDThhmmss.sss --at-checkpoint
    [exit 1]
    $ epochfs replay --at-checkpoint
    Running: node --test
    ✓ consistent: node --test (passed then, passed now)
    $ epochfs restore lru --path $T/old
    ✓ Opened lru-YYYYMMDDThhmmss.sss as a fork in $T/old
      To close it: epochfs unmount $T/old
    $ epochfs restore lru --in-place
    error: --in-place replaces the live tree, after saving it; add --yes to confirm
    hint: add --help to see the usage
    [exit 2]
    "
  `);

  expect(await box.tree(`${box.tmp}/old`)).toEqual(saved);
  await box.sh('epochfs unmount "$T/old"; echo unsaved >>NOTES');
  const drifted = await box.tree();
  const { rollback } = await box.json('restore', 'lru', '--in-place', '--yes');
  expect(await box.tree()).toEqual(saved);
  expect(await box.tryJson('verify')).toMatchObject({ code: 0, verdict: 'clean', confidence: 100 });
  await box.json('rollback', rollback.saved);
  expect(await box.tree()).toEqual(drifted);
  expect(mountsUnder(box.root)).toEqual([box.dir]);
});

test("a whole handoff with no git, with Python's unittest", async () => {
  const box = await server.mounted(`echo 'LIMIT = 0' >cache.py
    printf 'import unittest, cache\\nclass T(unittest.TestCase):\\n def test(self): self.assertEqual(cache.LIMIT, 100)\\n' >test_cache.py`);
  await box.sh(`echo 'LIMIT = 100' >cache.py`);
  const before = await box.tree();
  const command = 'env -u PYTHONDONTWRITEBYTECODE python3 -m unittest && ls __pycache__';
  const { name, observed } = await box.json('save', '--test', command);
  expect(observed).toMatchObject({
    git: null,
    changed: { items: [{ kind: 'modified', path: 'cache.py' }] },
    tests: [{ exit_code: 0, output_tail: expect.stringMatching(/Ran 1 test[^]*\.pyc/) }],
  });
  expect(await box.tree()).toEqual(before);
  expect(await box.tryJson('verify')).toMatchObject({ code: 0, verdict: 'clean', confidence: 100 });

  await box.sh(`echo 'LIMIT = 1' >cache.py; epochfs resume glm --output "$T/next.md"`);
  expect(await box.sh('cat "$T/next.md"')).toMatch(
    /You are GLM[^]*75\/100[^]*STALE[^]*`cache.py` was modified/,
  );
  expect(await box.tryJson('verify')).toMatchObject({ code: 1, tests: [{ stale: true }] });
  expect(await box.tryJson('replay')).toMatchObject({ code: 1, tests: [{ outcome: 'regression' }] });
  expect(await box.tryJson('replay', '--at-checkpoint')).toMatchObject({ code: 0, verdict: 'consistent' });
  const { path } = await box.json('restore', name);
  expect(await box.tree(path)).toEqual(before);
  expect(await box.sh('cat cache.py')).toBe('LIMIT = 1\n');

  await box.sh('epochfs unmount "$P"; epochfs unmount "$W"', { cwd: '/', env: { P: path } });
  expect(await box.tryJson('verify')).toMatchObject({
    code: 2,
    verdict: 'unknown',
    integrity: { ok: true },
  });
});

test('list, log, show and diff show handoffs, and cleanup spares them as named checkpoints', async () => {
  const box = await server.mounted();
  const steps = `
    epochfs verify
    epochfs save a --agent claude --goal First --next 'Add b' --test true >/dev/null
    echo 1 >b; epochfs save b --agent codex --status done --goal First --completed 'Added b' --test false >/dev/null
    epochfs save a --parent a --goal $'Other\\e[31m' >/dev/null
    epochfs list --handoffs --limit 2
    epochfs log --handoffs
    epochfs show b
    epochfs diff b a`;
  expect((await transcript(box, steps)).replace(/[\d.]+ s$/gm, 'N s')).toMatchInlineSnapshot(`
    "
    $ epochfs verify
    error: no handoff has been saved
    hint: \`epochfs save\` makes one, and \`epochfs list\` shows them
    [exit 2]
    $ epochfs save a --agent claude --goal First --next 'Add b' --test true >/dev/null
    Running: true
    $ echo 1 >b; epochfs save b --agent codex --status done --goal First --completed 'Added b' --test false >/dev/null
    Running: false
    $ epochfs save a --parent a --goal $'Other\\e[31m' >/dev/null
    $ epochfs list --handoffs --limit 2
      CHECKPOINT             CREATED              KIND   MESSAGE
      b-YYYYMMDDThhmmss.sss  YYYY-MM-DD hh:mm:ss  named  handoff b; agent-reported: codex, done, First
    * a-YYYYMMDDThhmmss.sss  YYYY-MM-DD hh:mm:ss  named  handoff a; agent-reported: unknown, in_progress, Other\\x1b[31m

    2 checkpoints; * marks the one that the live tree follows
    $ epochfs log --handoffs
    @ a-YYYYMMDDThhmmss.sss  YYYY-MM-DD hh:mm:ss  (you are here, continues a-YYYYMMDDThhmmss.sss)  handoff a; agent-reported: unknown, in_progress, Other\\x1b[31m
    │ ● b-YYYYMMDDThhmmss.sss  YYYY-MM-DD hh:mm:ss  handoff b; agent-reported: codex, done, First
    ●─╯ a-YYYYMMDDThhmmss.sss  YYYY-MM-DD hh:mm:ss  handoff a; agent-reported: claude, in_progress, First
    $ epochfs show b
    b-YYYYMMDDThhmmss.sss
    Created:  YYYY-MM-DD hh:mm:ss
    Kind:     named
    Label:    b
    Parent:   a-YYYYMMDDThhmmss.sss

    +  b  +1 -0

    1 change, +1 -0

    Observed
      Continues:  a-YYYYMMDDThhmmss.sss
      Changed:    b (since a-YYYYMMDDThhmmss.sss)
      Test:       false: failed with exit code 1, N s

    Agent-reported, not verified
      Agent:      codex
      Goal:       First
      Status:     done
      Completed:  Added b
    $ epochfs diff b a
    No differences found.

    Observed
      Test:       false: failed with exit code 1 → not run

    Agent-reported, not verified
      Agent:      - codex
      Agent:      + unknown
      Goal:       - First
      Goal:       + Other\\x1b[31m
      Status:     - done
      Status:     + in_progress
      Completed:  - Added b
    "
  `);

  await box.sh('epochfs run -- touch c; ck last; epochfs config --auto-cleanup-keep 1; epochfs prune');
  const left = await box.json('list');
  expect(left.map(({ name, meta }) => meta.handoff?.label ?? name)).toEqual(['a', 'b', 'a', 'last']);
  expect((await box.json('show', 'a')).handoff).toMatchObject({ name: left[2].name, starts_line: true });
  expect(await box.tryJson('verify', 'last')).toMatchObject({
    code: 2,
    error: { code: 'HANDOFF_NOT_FOUND' },
  });
});
