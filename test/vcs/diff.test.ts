import { expect, test } from 'vitest';
import { REPOSITORY, sharedFixture } from '../support/index.js';

const fixture = sharedFixture();
const IGNORING = `${REPOSITORY}; printf '%s\n' .env out '*.log' >.gitignore; mkdir src out`;

/** The lines that a patch adds, removes or notes. */
const linesOf = (patch: Buffer | string) => String(patch).match(/^([-+][a-z]|# ).*/gm) ?? [];

test('a patch names ignored files, and shows them only when asked', async () => {
  const { ws, sh, a } = fixture();
  await sh(`${IGNORING}; echo old >.env; touch kept.log; git add -f kept.log; ck $a
    echo secret >.env; echo deep >src/.env; echo built | tee out/a out/b; echo tracked >kept.log`);
  const patch = async (options: object) => linesOf(await ws.patch(a, 'live', options));
  const hidden = [
    '# ignored file changed, and not in this patch: .env',
    '+tracked',
    '# ignored files changed, and not in this patch: out',
    '# ignored file added, and not in this patch: src/.env',
  ];
  expect(await patch({})).toEqual(hidden);
  expect(await patch({ paths: ['.'] })).toEqual(hidden);
  expect(await patch({ paths: ['src', 'out/a'] })).toEqual(['+built', hidden[3]]);
  expect(await patch({ paths: ['.', '.env', 'out'] })).toEqual([
    '-old',
    '+secret',
    '+tracked',
    '+built',
    '+built',
    hidden[3],
  ]);
  expect(linesOf(await sh('epochfs diff $a --patch --all'))).toEqual([
    '-old',
    '+secret',
    '+tracked',
    '+built',
    '+built',
    '+deep',
  ]);
});

test('what was ignored stays out of a patch when it is renamed or its rule is removed', async () => {
  const { ws, sh, a } = fixture();
  await sh(`${IGNORING}; { seq 30; echo secret; } >.env; echo secret >a.log; ck $a
    mv .env example; sed -i /secret/d example; sed -i /log/d .gitignore; echo plain >a.log`);
  expect(linesOf(await ws.patch(a))).toEqual([
    '# ignored file changed, and not in this patch: a.log',
    '# ignored file removed, and not in this patch: .env',
    '# file from the ignored .env added, and not in this patch: example',
  ]);
});

test.each([
  ['mv .env src/copy', 'src/copy'],
  ['ln .env src/copy', 'src/copy'],
  ['cp .env src/copy; rm .env', 'src/copy'],
  ['mv .env f', 'f'],
  ['mv out built', 'built/key'],
])('a secret stays out of a patch after %s, until its path is named', async (move, path) => {
  const { ws, sh, a } = fixture();
  await sh(`${IGNORING}; echo secret >.env; echo secret key >out/key; ck $a; ${move}`);
  const patch = async (options: object) => String(await ws.patch(a, 'live', options));
  expect(await patch({})).toContain(`and not in this patch: ${path}`);
  expect(await patch({})).not.toContain('secret');
  if (!move.startsWith('cp')) expect(await patch({ paths: ['src'] })).not.toContain('secret');
  for (const options of [{ paths: [path] }, { all: true }]) expect(await patch(options)).toContain('+secret');
});

test('what is written to a source after its move to an ignored path stays out of a patch', async () => {
  const { ws, sh, a } = fixture();
  await sh(`${IGNORING}; seq 30 >example; ck $a; mv example .env; echo secret >>.env`);
  expect(linesOf(await ws.patch(a))).toEqual([
    '# file that is now the ignored .env removed, and not in this patch: example',
    '# ignored file added, and not in this patch: .env',
  ]);
});

test.each(['mv src/bak .env', 'mv src/bak old.log', 'cp src/bak .env; rm src/bak', 'mv src out/'])(
  'a secret that goes back to an ignored path by %s stays out of a patch, until its path is named',
  async (move) => {
    const { ws, sh, a } = fixture();
    await sh(`${IGNORING}; echo other >old.log; echo secret >src/bak; ck $a; ${move}`);
    const patch = async (options: object) => String(await ws.patch(a, 'live', options));
    expect(await patch({})).toContain('and not in this patch: src/bak');
    expect(await patch({})).not.toContain('secret');
    if (!move.startsWith('cp')) expect(await patch({ paths: ['src'] })).not.toContain('secret');
    for (const options of [{ paths: ['src/bak'] }, { all: true }])
      expect(await patch(options)).toContain('-secret');
  },
);

test('a save that leaves an ignored backup is in a patch', async () => {
  const { ws, sh, a } = fixture();
  await sh(`${IGNORING}; ck $a; mv f f.log; echo saved >f`);
  expect(linesOf(await ws.patch(a))).toContain('+saved');
});

test('--stat marks ignored files', async () => {
  const { ws, sh, a } = fixture();
  await sh(`${IGNORING}; ck $a; echo 1 >.env; echo 2 >f`);
  expect((await ws.diffStat(a)).files).toMatchObject([
    { path: '.env', ignored: true },
    { path: 'f', ignored: false },
  ]);
  expect(await sh('epochfs diff $a --stat')).toMatch(/^\+ {2}\.env +\+1 -0 \(ignored\)\nM {2}f +\+1 -1\n/);
});

test('a path that neither state has is an error', async () => {
  const { ws, sh, a, b } = fixture();
  await sh('touch gone same; ck $a; rm gone; touch new');
  const calls = [
    (paths: string[]) => ws.diff(a, 'live', { paths }),
    (paths: string[]) => ws.diffStat(a, 'live', { paths }),
    (paths: string[]) => ws.patch(a, 'live', { paths }),
    (only: string[]) => ws.checkpoint({ name: b, only }),
  ];
  for (const call of calls) {
    const error = { code: 'PATH_NOT_FOUND', message: expect.stringContaining('mistyped does not exist') };
    await expect(call(['same', 'mistyped'])).rejects.toMatchObject(error);
    await expect(call(['gone', 'same', 'new', '.'])).resolves.toBeDefined();
  }
});
