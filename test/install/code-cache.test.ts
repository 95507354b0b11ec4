import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { isRoot, mounted, NOBODY, projectRoot, type Sandbox, scratch } from '../support/index.js';

/** A copy of the starter, with a cache of its own and a bundle that prints `word`. */
function program(box: Sandbox = scratch()) {
  delete box.env.XDG_CACHE_HOME;
  const [path, cache] = [join(box.tmp, 'dist/bin/program.cjs'), join(box.env.HOME!, '.cache/epochfs')];
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.symlinkSync(join(projectRoot, 'native'), join(box.tmp, 'native'));
  fs.copyFileSync(join(projectRoot, 'dist/bin/epochfs.cjs'), path);
  const write = (word: string) =>
    fs.writeFileSync(
      `${path}.bundle`,
      `(function (_, __, ran) { ran[process.env.MODULE ?? 0] = 1; console.log('${word}'); })`,
    );
  write('one');
  return {
    box,
    path,
    cache,
    write,
    run: (before = '') => box.sh(`${before} node "${path}" 2>&1`),
    entries: () => fs.readdirSync(cache).map((name) => join(cache, name)),
  };
}

const writtenAt = (path: string) => fs.statSync(path, { bigint: true }).ctimeNs;

test('the first run leaves a private entry, which the next one uses', async () => {
  const { run, cache, entries } = program();
  await run();
  const [entry] = entries();
  expect([cache, entry].map((path) => fs.statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  const time = writtenAt(entry);
  expect(await run()).toBe('one\n');
  expect(entries().map(writtenAt)).toEqual([time]);
});

test('a run that needs another module adds it to the entry, once', async () => {
  const { run, entries } = program();
  await run();
  const first = entries().map(writtenAt);
  await run('MODULE=1');
  const second = entries().map(writtenAt);
  expect(second).not.toEqual(first);
  await run('MODULE=1');
  await run();
  expect(entries().map(writtenAt)).toEqual(second);
});

test('a bundle that is changed, even to the same length and time, does not run the old code', async () => {
  const { run, write, path } = program();
  fs.utimesSync(`${path}.bundle`, 1, 1);
  await run();
  write('two');
  fs.utimesSync(`${path}.bundle`, 1, 1);
  expect(await run()).toBe('two\n');
});

test('another binary of the same version of Node.js gets an entry of its own', async () => {
  const { run, entries } = program();
  await run();
  await run(`cp "${process.execPath}" "$T/node"; PATH=$T`);
  expect(entries()).toHaveLength(2);
});

test.each<[string, (data: Buffer) => Buffer]>([
  ['empty', () => Buffer.alloc(0)],
  ['cut short', (data) => data.subarray(0, data.length >> 1)],
  ['zeroed after its header', (data) => data.fill(0, 64)],
  [
    'changed in a way that V8 accepts',
    (data) => Buffer.from(data.toString('latin1').replace('one', 'bad'), 'latin1'),
  ],
])('an entry that is %s is replaced', async (_, damage) => {
  const { run, entries } = program();
  await run();
  const [entry] = entries();
  const damaged = damage(fs.readFileSync(entry));
  expect(damaged).not.toEqual(fs.readFileSync(entry));
  fs.writeFileSync(entry, damaged);
  expect(await run()).toBe('one\n');
  expect(fs.readFileSync(entry)).not.toEqual(damaged);
});

test('what others can write is neither read nor written to', async () => {
  const { run, cache, entries } = program();
  await run();
  fs.chmodSync(entries()[0], 0o666);
  await run();
  expect(fs.statSync(entries()[0]).mode & 0o777).toBe(0o600);
  fs.rmSync(entries()[0]);
  fs.chmodSync(cache, 0o777);
  expect(await run()).toBe('one\n');
  expect(entries()).toEqual([]);
});

test.each(['env -u HOME', 'HOME=$T/absent', 'HOME=$T/dist/bin/program.cjs', 'HOME=relative'])(
  'with %s it runs without a word, and leaves nothing',
  async (setting) => {
    const { box, run } = program();
    expect(await run(setting)).toBe('one\n');
    expect(await box.sh('find "$W" "$T" ~ -name "*cache*" -o -name absent')).toBe('');
  },
);

test("root leaves nothing in another user's home", async ({ skip }) => {
  skip(!isRoot, 'needs root');
  const { box, run } = program();
  fs.chownSync(box.env.HOME!, NOBODY, NOBODY);
  await run();
  expect(await box.sh('ls -A ~')).toBe('.gitconfig\n');
});

test('a cache inside a workspace is not used', async () => {
  const { box, run } = program(await mounted());
  expect(await run('XDG_CACHE_HOME=$W/.cache')).toBe('one\n');
  expect(await box.sh('ls -A')).toBe('');
});

test('old entries go when a new one is made', async () => {
  const { box, run, cache, entries } = program();
  await box.sh(`mkdir -p -m 700 "${cache}"; touch -d yesterday "${cache}"/{1..100}.v8`);
  await run();
  expect(entries()).toHaveLength(64);
  expect(entries().filter((entry) => fs.statSync(entry).size > 0)).toHaveLength(1);
});

test('a copy of epochfs that lies inside a workspace can unmount it, with its cache or without', async () => {
  const box = await mounted();
  const printed = await box.sh(`
    (cd '${projectRoot}'; cp -r --parents package.json dist/bin native/prebuilt "$W"); cd "$T"
    inside() { XDG_CACHE_HOME=$T/cache node "$W/dist/bin/epochfs.cjs" "$@"; }
    inside unmount --help >/dev/null; inside unmount "$W"
    epochfs mount "$W" >/dev/null; rm -r cache; inside unmount "$W"`);
  expect(printed.match(/Unmounted/g)).toHaveLength(2);
});
