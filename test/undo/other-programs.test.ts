/** Faults that users of other tools have met when an agent works beside people, builds and watchers. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { type Job, projectRoot, REPOSITORY, sharedFixture, until } from '../support/index.js';

const fixture = sharedFixture();

test("undo leaves someone else's work, and names a file that both wrote", async () => {
  const { box, sh, files } = fixture();
  await sh(`epochfs run --session $a -- sh -c 'echo a >a'; echo mine >b; epochfs undo --session $a`);
  expect(await files()).toEqual({ b: 'mine' });
  await sh(`epochfs run --session $a -- sh -c 'echo a >a; echo a >>b'; echo mine >>b`);
  const { code, stderr } = await box.trySh('epochfs undo --session $a');
  expect([code, stderr]).toEqual([1, expect.stringMatching(/conflict.* also changed b\n.*--force/)]);
  expect(await files()).toEqual({ a: 'a', b: 'mine\na\nmine' });
});

test('undo leaves commits and staged work', async () => {
  const { ws, sh, files } = fixture();
  await sh(`${REPOSITORY}; ck $a; echo 2 >f; git commit -qam two; echo s >s; git add s`);
  const state = () => sh('git rev-parse HEAD; git ls-files --stage');
  const before = await state();
  expect((await ws.undo()).headMoved?.to?.commit).toBe(before.split('\n')[0]);
  expect(await files()).toEqual({ f: '1' });
  expect(await state()).toBe(before);
});

test.each(['revert', 'rollback'] as const)('a build notices a %s', async (command) => {
  const { ws, sh, a } = fixture();
  await sh(`printf '$(T)/out: src\\n\\tcp src $@\\n' >Makefile; echo 1 >src; ck $a; echo 2 >src; make`);
  await (command === 'revert' ? ws.revert(a) : ws.rollback(a, { touch: true }));
  expect(await sh('make -s; cat $T/out')).toBe('1\n');
});

async function startWatchers(): Promise<[Job, string]> {
  const { box } = fixture();
  const job = box.spawn(['node', join(import.meta.dirname, 'watchers.mjs')], { cwd: box.dir });
  await job.printed('\n');
  return [job, /^ready (.*)/.exec(job.stdout)![1]];
}

async function expectHeard(job: Job, lines: string[]): Promise<void> {
  for (const line of lines) await job.printed(`${line}\n`, 20_000);
}

test.each(['rollback', 'revert'] as const)('watchers notice a %s, and that is no change', async (command) => {
  const { box, ws, sh, a } = fixture();
  await sh(`
    mkdir deep back; for f in changed saved added moved deep/changed back/added; do echo 'export default 1' >$f.js; done
    ck $a; echo 'export default 2' | tee changed.js deep/changed.js removed.js; sed -i s/1/2/ saved.js
    rm -r added.js back; mv moved.js away.js; mkdir gone; echo >gone/removed.js`);
  const [watchers, url] = await startWatchers();
  const served = () => fetch(`${url}/changed.js`).then((response) => response.text());
  expect(await served()).toContain('default 2');

  await ws[command](a);
  await ws.checkpoint();
  const before = await box.tree(box.dir, ['mtime', 'inode', 'links']);
  const changed = ['changed.js', 'saved.js', 'deep/changed.js'];
  const added = ['added.js', 'moved.js', 'back/added.js'];
  const removed = ['removed.js', 'away.js', 'gone/removed.js'];
  await expectHeard(watchers, [
    'fs.watch change changed.js',
    ...['added.js', 'removed.js', 'back', 'gone'].map((name) => ` ${name}`),
    ...changed.flatMap((path) => [`chokidar change ${path}`, `vite update ${path}`]),
    ...added.flatMap((path) => [`chokidar add ${path}`, `vite create ${path}`]),
    ...removed.flatMap((path) => [`chokidar unlink ${path}`, `vite delete ${path}`]),
  ]);
  expect(watchers.stdout).toMatch(/^fs.watch \w+ added.js$/m);
  expect(watchers.stdout).toMatch(/^fs.watch \w+ removed.js$/m);
  expect(await served()).toContain('default 1');
  expect(await box.tree(box.dir, ['mtime', 'inode', 'links'])).toEqual(before);
  expect((await ws.status()).unsaved).toBe(false);

  watchers.stdout = '';
  await sleep(100); // Chokidar drops a second change that follows within 50 ms.
  await sh('echo >>saved.js; echo >>back/added.js');
  await expectHeard(watchers, ['chokidar change saved.js', 'chokidar change back/added.js']);
});

test('watchers notice the files of a directory that a rollback replaces with another', async () => {
  const { ws, sh, a } = fixture();
  await sh(`echo >changed.js; mkdir -p out/in; echo 1 >out/in/f.js; ck $a
    rm -r out; mkdir -p out/in; echo 22 >out/in/f.js; echo >out/g.js`);
  const [watchers] = await startWatchers();
  await ws.rollback(a);
  await sh('ls -lR');
  await expectHeard(watchers, ['chokidar change out/in/f.js', 'chokidar unlink out/g.js']);
  expect((await ws.status()).unsaved).toBe(false);
  expect(await sh('ls -A .epochfs')).toBe('checkpoints\n');
});

test('tsc follows a file and a directory that a rollback replaces, and later edits there', async () => {
  const { box, ws, sh, a } = fixture();
  const compilerOptions = { outDir: box.tmp, lib: ['es5'], types: [], skipLibCheck: true };
  const write = (n: number) => `echo 'export const n = ${n}' | tee a.ts d/b.ts`;
  await sh(`echo '${JSON.stringify({ compilerOptions })}' >tsconfig.json; mkdir d; ${write(1)}; ck $a
    rm -r a.ts d; mkdir d; ${write(2)}`);
  const tsc = box.spawn(['node', join(projectRoot, 'node_modules/typescript/bin/tsc'), '--watch'], {
    cwd: box.dir,
  });
  await tsc.printed('Found 0 errors');
  const built = (n: number, ...names: string[]) =>
    until(`tsc to build ${n}`, () =>
      names
        .map((name) => join(box.tmp, name))
        .every((path) => existsSync(path) && readFileSync(path, 'utf8').includes(`n = ${n}`)),
    );
  await ws.rollback(a);
  await built(1, 'a.js', 'd/b.js');
  await sh(`${write(3)} d/c.ts`);
  await built(3, 'a.js', 'd/b.js', 'd/c.js');
});

test('events for watchers never touch what is written meanwhile', async () => {
  const { ws, sh, files, a } = fixture();
  await sh('echo 1 >added; ck $a');
  for (let round = 0; round < 8; round++) {
    await sh('echo 2 >removed; rm -f added');
    await ws.rollback(a);
    await sh(`sleep 0.0${round}; echo mine >removed; rm added; sleep 0.05`);
    expect(await files()).toEqual({ removed: 'mine' });
  }
});
