/** After three turns and three undos, a real tool's next build gives what a clean build gives. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { mounted, needsLongRun, openFixture, projectRoot } from '../support/index.js';

const TSC = `node ${join(projectRoot, 'node_modules/typescript/bin/tsc')}`;
const RUSTUP = `RUSTUP_HOME=${process.env.RUSTUP_HOME ?? join(homedir(), '.rustup')}`;

/** In each, the turns count up `turn0` in one source and the person `mine0` in another. `build` prints both. */
const TOOLS = {
  make: {
    files: `
      echo 'const char *theirs = "turn0";' >theirs.c; echo 'const char *own = "mine0";' >own.c
      echo '#include <stdio.h>
      extern char *theirs, *own; int main() { printf("%s %s", theirs, own); }' >main.c
      echo 'main: main.o theirs.o own.o' >Makefile; printf '%s\\n' '*.o' /main >.gitignore`,
    build: 'make -s; ./main',
  },
  tsc: {
    files: `
      echo 'export const theirs = "turn0";' >theirs.ts; echo 'export const own = "mine0";' >own.ts
      echo '{"compilerOptions": {"incremental": true, "outDir": "out", "types": [], "lib": ["es5"], "module": "commonjs"}}' >tsconfig.json
      echo out/ >.gitignore`,
    build: `${TSC}; node -e 'process.stdout.write(require("./out/theirs").theirs + " " + require("./out/own").own)'`,
  },
  cargo: {
    files: `
      mkdir src; echo 'pub const IT: &str = "turn0";' >src/theirs.rs; echo 'pub const IT: &str = "mine0";' >src/own.rs
      echo 'mod theirs; mod own; fn main() { print!("{} {}", theirs::IT, own::IT); }' >src/main.rs
      printf '[package]\\nname = "app"\\nversion = "0.1.0"\\n' >Cargo.toml; printf '%s\\n' target/ Cargo.lock >.gitignore`,
    build: `${RUSTUP} cargo run -q --offline`,
  },
  npm: {
    files: `
      for n in 0 1 2 3; do
        mkdir -p $T/$n/package; echo "module.exports = 'turn$n';" >$T/$n/package/index.js
        echo '{"name": "theirs", "version": "1.0.'$n'"}' >$T/$n/package/package.json; tar -czf $T/turn$n.tgz -C $T/$n package
      done
      echo '{"dependencies": {"theirs": "file:'$T'/turn0.tgz"}}' >package.json; echo node_modules/ >.gitignore
      echo 'process.stdout.write(require("theirs") + " mine0");' >own.js`,
    build: 'npm install --offline --no-audit --no-fund --no-package-lock --silent; node own.js',
  },
};

const count = (word: string, n: number) =>
  `sed -i 's/${word}[0-9]/${word}${n}/' $(git grep -l '${word}[0-9]')`;

const cases = Object.keys(TOOLS).flatMap((tool) =>
  ['no one', 'the person'].map((rebuilder) => ({ tool, rebuilder })),
);

test.for(cases)('$tool, when $rebuilder has built since the turns', async ({ tool, rebuilder }, context) => {
  if (tool !== 'make') needsLongRun(context);
  const { files, build } = TOOLS[tool];
  const { ws, sh, turn } = await openFixture(
    await mounted(`git init -q; ${files}; git add .; git commit -qm one`),
  );
  expect(await sh(build)).toBe('turn0 mine0');
  for (const n of [1, 2, 3]) {
    await sh(count('mine', n));
    await turn('agent', `${count('turn', n)}; ${build}`);
  }
  if (rebuilder === 'the person') await sh(`${count('mine', 4)}; ${build}`);
  for (const n of [3, 2, 1]) expect((await ws.undo()).step.turn).toBe(n);
  const clean = await sh(
    `mkdir $T/clean; git ls-files | xargs cp --parents -t $T/clean; cd $T/clean; ${build}`,
  );
  expect(clean).toBe(rebuilder === 'the person' ? 'turn0 mine4' : 'turn0 mine3');
  expect(await sh(build)).toBe(clean);
});

test('a Vite dev server serves the sources as they are after each undo', async () => {
  const { box, ws, sh, turn } = await openFixture(
    await mounted(`seq -f 'export const turn%g = 0;' 9 >changed.js`),
  );
  const vite = box.spawn(['node', join(import.meta.dirname, 'watchers.mjs')], { cwd: box.dir });
  await vite.printed('\n');
  const url = `${/^ready (.*)/.exec(vite.stdout)![1]}/changed.js`;
  const served = async () => (await (await fetch(url)).text()).match(/turn\d(?= = 1)/g) ?? [];
  const set = (n: number) => `sed -i '${n}s/= 0/= 1/' changed.js`;
  for (const n of [1, 3, 5]) await turn('agent', set(n));
  await sh(set(9));
  for (const left of [[1, 3, 5, 9], [1, 3, 9], [1, 9], [9]]) {
    // Vite's watcher drops a change that comes within 50 ms of the last to that file.
    await sleep(200);
    if (left.length < 4) await ws.undo();
    await expect.poll(served, { timeout: 20_000 }).toEqual(left.map((n) => `turn${n}`));
  }
});
