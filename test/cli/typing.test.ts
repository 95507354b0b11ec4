import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { checkName } from '../../src/api/names.js';
import { nearest } from '../../src/system/nearest.js';
import { atTerminal, Sandbox, transcript, until } from '../support/index.js';

const box = new Sandbox();
// The workspace is `~/w`, and the scratch directory `~/t`.
box.env.HOME = box.root;
const HOSTILE = 'odd $(touch ran) "name": *';

beforeAll(async () => {
  await box.sh('mkdir src; seq 3000 | tee app.ts src/index.ts notes.md Makefile >/dev/null');
  await box.mount();
  await box.sh(
    `ck before-edit --session fix-login; ck "$NAME"; rm notes.md; seq 200000 >app.ts; epochfs fork "$T/try"`,
    { env: { NAME: HOSTILE } },
  );
});
afterAll(() => box.dispose());

test("another program's habits get the right command, and take no checkpoint", async () => {
  const before = await box.checkpoints();
  const lines = `
    epochfs checkpoint list
    epochfs checkpoint diff before --stat
    epochfs cp -w . revert
    epochfs checkpoint chain
    epochfs checkpoint prune --keep 1
    epochfs checkpoint create app.ts -m why
    epochfs checkpoint delete before
    epochfs cp Makefile
    epochfs checkpoint app.ts src/index.ts
    epochfs checkpoint two words
    epochfs checkpoint feature/login`;
  expect(await transcript(box, lines)).toMatchInlineSnapshot(`
    "
    $ epochfs checkpoint list
    error: checkpoint has no subcommand 'list'
    hint: run \`epochfs list\`; \`epochfs checkpoint -s list\` takes it as a name
    [exit 2]
    $ epochfs checkpoint diff before --stat
    error: checkpoint has no subcommand 'diff'
    hint: run \`epochfs diff before --stat\`; \`epochfs checkpoint -s diff\` takes it as a name
    [exit 2]
    $ epochfs cp -w . revert
    error: checkpoint has no subcommand 'revert'
    hint: run \`epochfs revert latest -w .\`; \`epochfs checkpoint -s revert\` takes it as a name
    [exit 2]
    $ epochfs checkpoint chain
    error: checkpoint has no subcommand 'chain'
    hint: run \`epochfs chain\`; \`epochfs checkpoint -s chain\` takes it as a name
    [exit 2]
    $ epochfs checkpoint prune --keep 1
    error: checkpoint has no subcommand 'prune'
    hint: run \`epochfs prune --keep 1\`; \`epochfs checkpoint -s prune\` takes it as a name
    [exit 2]
    $ epochfs checkpoint create app.ts -m why
    error: checkpoint has no subcommand 'create'
    hint: run \`epochfs checkpoint --only app.ts -m why\`; \`epochfs checkpoint -s create\` takes it as a name
    [exit 2]
    $ epochfs checkpoint delete before
    error: checkpoint has no subcommand 'delete'
    hint: run \`epochfs delete before\`; \`epochfs checkpoint -s delete\` takes it as a name
    [exit 2]
    $ epochfs cp Makefile
    error: 'Makefile' is a file, and checkpoint takes a name
    hint: run \`epochfs checkpoint --only Makefile\`; \`epochfs checkpoint -s Makefile\` takes it as a name
    [exit 2]
    $ epochfs checkpoint app.ts src/index.ts
    error: 'app.ts' is a file, and checkpoint takes a name
    hint: run \`epochfs checkpoint --only app.ts src/index.ts\`; \`epochfs checkpoint -s app.ts\` takes it as a name
    [exit 2]
    $ epochfs checkpoint two words
    error: give one name, in quotes if it has spaces
    hint: add --help to see the usage
    [exit 2]
    $ epochfs checkpoint feature/login
    error: the checkpoint name 'feature/login' contains a slash or a backslash
    hint: choose another name, such as feature-login
    [exit 1]
    "
  `);
  expect(await box.checkpoints()).toEqual(before);
});

test.each([
  ['checkpoint ls', 'run `epochfs list`'],
  ['protect list', 'run `epochfs protect --list`'],
  ['exclude ls', 'run `epochfs exclude --list`'],
  ['prune --older-than 7 days', 'in quotes: "7 days"'],
  ['config --max-size 20 GB', 'in quotes: "20 GB"'],
  ['undo src/index.ts', 'run `epochfs revert REF src/index.ts`'],
  ['rollback before-edit app.ts', 'run `epochfs revert before-edit app.ts`'],
  ['merge try', '/t/try`'],
  ['purge src/app.ts --yes', "did you mean 'app.ts'? that path starts at the workspace's root"],
])('`%s` is refused with the command that was meant', async (typed, hint) => {
  const { code, stderr } = await box.trySh(`epochfs ${typed}`);
  expect([code === 0, stderr]).toEqual([false, expect.stringContaining(hint)]);
});

test('status takes the directory by position too', async () => {
  expect(await box.sh('epochfs status "$W"', { cwd: '/' })).toMatch(/^At: /m);
});

test('-s takes any name, and a plain word or a directory is a name', async () => {
  await box.sh('ck -s list; epochfs cp -s app.ts; ck Makefile; epochfs cp src; ck show');
  expect((await box.checkpoints()).slice(-5)).toEqual(['list', 'app.ts', 'Makefile', 'src', 'show']);
});

test.each([
  'feature/login',
  '/a\\b/',
  '..',
  'latest',
  '/live',
  'a\nb',
  ' ',
  '缓'.repeat(99),
  '🚀'.repeat(99),
])('the name that is suggested for %j works', async (name) => {
  const { hint } = await Promise.resolve(name)
    .then(checkName)
    .catch((error) => error);
  const suggested = /such as '?(.*?)'?$/.exec(hint)![1];
  expect(() => checkName(suggested)).not.toThrow();
  expect(suggested).not.toMatch(/^-/);
});

test.each([
  ['rollback befor-edit', 'before-edit'],
  ['show lastest', 'latest'],
  ['undo --session fix-logni', 'fix-login'],
  ['list --session Fix-Login', 'fix-login'],
  ['cat latest scr/indx.ts', 'src/index.ts'],
  ['diff latest -- App.ts', 'app.ts'],
  ['log ap.ts', 'app.ts'],
  ['blame ap.ts', 'app.ts'],
  ['recover note.md', 'notes.md'],
  ['purge ap.ts --yes', 'app.ts'],
  ['fork "$T/blind" --hide ap.ts', 'app.ts'],
])('%s asks whether %s was meant', async (line, meant) => {
  expect(await box.sh(`epochfs ${line} 2>&1 || :`)).toContain(`id you mean '${meant}'?`);
});

test('the nearest word may be near by its beginning, and a word that is far has none', () => {
  const names = ['after-turn-1-4f2a9c', 'release', 'a'];
  expect(['atfer-turn-1', 'RELEASE', 'deploy', 'b'].map((word) => nearest(word, names))).toEqual([
    'after-turn-1-4f2a9c',
    'release',
    undefined,
    undefined,
  ]);
});

test('a ~ that no shell expanded is the home directory', async () => {
  const script = `echo '{"goal": "g"}' >"$T/claims.json"
    epochfs export before-edit '~/t/out' -w '~/w'
    epochfs save --semantic '~/t/claims.json' --timeout 1m30s --test true --json >"$T/saved"
    epochfs resume --target CODEX -o '~/t/resume.md'
    epochfs plugin install --runtime skill --path '~/t/skill'
    epochfs cat before-edit '~/w/app.ts' | cmp - "$T/out/app.ts"
    epochfs protect '~/w/secret'; epochfs protect --list | grep -qx /secret
    EPOCHFS_HOME='~/state' epochfs merge '~/t/try' --preview
    test -s "$T/resume.md" -a -d "$T/skill" -a ! -e '~'`;
  await box.sh(script);
  expect(JSON.parse(await box.sh('cat "$T/saved"'))).toMatchObject({
    reported: { goal: 'g' },
    observed: { tests: [{ timeout_seconds: 90 }] },
  });
});

test('a directory in the workspace that is named ~ can still be named', async () => {
  const script = `mkdir '~'; echo mine >'~/f'; epochfs cat live '~/f'; epochfs cat live './~/f'; rm -r './~'`;
  expect(await box.sh(script)).toBe('mine\nmine\n');
});

test('flags take durations in words, never, and choices in any case', async () => {
  const config = 'config --auto-cleanup-keep "7 days" --auto-cleanup-interval 1h --format JSON';
  expect(JSON.parse(await box.sh(`epochfs ${config}`)).local).toMatchObject({
    auto_cleanup_keep: '7d',
    auto_cleanup_interval_secs: 3600,
  });
  expect(await box.json('prune', '--older-than', 'never')).toMatchObject({ deleted: [] });
  await box.sh('epochfs fork "$T/a" --ttl 1.5h; epochfs fork "$T/b" --ttl never');
  const { forks } = await box.status();
  expect(forks.slice(-2).map((fork) => fork.ttl_seconds)).toEqual([5400, null]);
  expect(JSON.parse(await box.sh('ws-ckpt list -w "$W" --format Json'))).not.toEqual([]);
});

describe('the pager', () => {
  const marking = `cd $W; export NO_COLOR=1 PAGER='sed s/^/paged:/'`;

  test('shows diff and log at a terminal', async () => {
    const shown = await atTerminal(box, `${marking}; epochfs diff before-edit; epochfs log src/index.ts`);
    expect(shown).toMatch(/paged:.*notes\.md[^]*paged:REF/);
  });

  test('is left out for a pipe, for JSON, on request, and for an error', async () => {
    const lines = `epochfs log | cat; epochfs log --json; epochfs log --no-pager; EPOCHFS_PAGER= epochfs log
      PAGER='echo paged:' epochfs diff nothing || echo "exit $?"`;
    const shown = await atTerminal(box, `${marking}; ${lines}`);
    expect(shown).not.toContain('paged:');
    expect(shown.match(/you are here/g)).toHaveLength(3);
    expect(shown).toContain('exit 1');
  });

  test('is less by default, which ends by itself if all fits', async () => {
    const shown = await atTerminal(box, 'cd $W; unset PAGER; epochfs log src/index.ts');
    // Only a pager switches the keypad's mode.
    expect(shown).toContain('\x1b[?1h');
    expect(shown).toContain('added');
  });

  test('may quit early, and need not exist', async () => {
    const lines = `PAGER='head -1' epochfs diff before-edit -p; PAGER=no-such-pager epochfs log`;
    expect(await atTerminal(box, `${marking}; ${lines}`)).toMatch(
      /^diff --git .*\r\n.*not found[^]*you are here/,
    );
  });
});

describe.each([
  ['bash', 'bash --noprofile --rcfile "$T/bash"', ''],
  ['zsh', 'env ZDOTDIR="$T" zsh -d', 'autoload compinit; compinit -u -D'],
  ['fish', 'fish --no-config -C "source $T/fish"', ''],
])('Tab in %s', (shell, start, prelude) => {
  const tmux = (words: string, env = {}) =>
    box.sh(`tmux -S "$T/tmux-${shell}" -f /dev/null ${words}`, { env: { SHELL: '/bin/bash', ...env } });
  const screen = () => tmux('capture-pane -pJ');

  test('completes commands, flags, choices, checkpoints, sessions, forks and files', async () => {
    const file = shell === 'zsh' ? '.zshrc' : shell;
    await box.sh(`{ echo '${prelude}'; epochfs completion ${shell}; echo 'echo ready'; } >"$T/${file}"`);
    await tmux(`new-session -d -x 250 -y 50 -c "$W" '${start}'`);
    try {
      await until('the shell', async () => (await screen()).includes('ready'));
      const line = 'epochfs dif\tod\t--sess\tfix\t--form\tj\t-- Makef\t';
      await tmux(`send-keys -l "$LINE" \\; send-keys C-a 'printf "[%s]" ' Enter`, { LINE: line });
      const words = [
        'epochfs',
        'diff',
        HOSTILE,
        '--session',
        'fix-login',
        '--format',
        'json',
        '--',
        'Makefile',
      ];
      await until('the line', async () => (await screen()).includes('[epochfs]'));
      expect(await screen()).toContain(words.map((word) => `[${word}]`).join(''));
      await tmux(`send-keys -l "$LINE" \\; send-keys C-a 'printf "<%s>" ' Enter`, {
        LINE: 'epochfs merge ../t/tr\t',
      });
      await until('the fork', async () => (await screen()).includes('<epochfs>'));
      expect(await screen()).toContain('<epochfs><merge><../t/try>');
      await box.sh('test ! -e ran');
    } finally {
      await tmux('kill-server');
    }
  });
});
