import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { mounted, type Sandbox } from '../support/index.js';
import { atRest, FIRST_SEGMENT, flip, hex, logOf, reboot, shutDown, storePath, withIndex } from './damage.js';

const take = (name: string) => `mkdir .epochfs/checkpoints/${name}`;

/** `d/f` is written between the checkpoints `before` and `a`, moves to `e/f` before `b`, and is replaced after that. */
async function withHistory(): Promise<[Sandbox, string]> {
  const box = await mounted();
  const ino = await box.sh(`
    mkdir d many; touch many/{1..130}; echo fine >g; ${take('before')}
    echo precious-bytes >d/f; stat -c %i d/f; ${take('a')}
    mv d e; ${take('b')}
    echo new >e/f; ${take('c')}`);
  return [box, hex(ino)];
}

async function expectRepair(box: Sandbox, done: RegExp) {
  const { code, problems, repaired } = await box.tryJson('fsck', '--repair', '--deep');
  expect({ code, problems }).toEqual({ code: 0, problems: [] });
  expect(repaired.join('\n')).toMatch(done);
}

describe('damaged data', () => {
  test('gives EIO and a log line, is named by fsck, and does not stop an export', async () => {
    const [box] = await withHistory();
    flip(storePath(box, FIRST_SEGMENT), 'precious-bytes');
    expect(await box.python(`report(attempt(read, '.epochfs/checkpoints/a/d/f'), read('g'))`)).toEqual([
      'EIO',
      'fine\n',
    ]);
    expect(logOf(box)).toContain('"path":"d/f"');
    expect(await box.tryJson('fsck', '--deep')).toMatchObject({
      code: 1,
      problems: [{ kind: 'data', paths: ['d/f', 'e/f'], checkpoints: ['a', 'b'], live: false }],
    });

    const copy = join(box.tmp, 'copy');
    expect(await box.tryJson('export', 'a', copy)).toMatchObject({ code: 1, damaged: [{ path: 'd/f' }] });
    expect(await box.sh('ls -A . d; ls many | wc -l', { cwd: copy })).toBe('.:\nd\ng\nmany\n\nd:\n130\n');

    await box.sh('epochfs delete a; epochfs delete b');
    expect(await box.tryJson('fsck', '--deep')).toMatchObject({
      code: 0,
      warnings: [expect.stringContaining('e/f')],
    });
  });

  test('a torn tail is recovered, and another workspace is not affected by a store that does not open', async () => {
    const box = await mounted();
    await box.sh('mkdir "$T/other"; epochfs mount "$T/other"; echo kept >f');
    await reboot(box);
    fs.appendFileSync(storePath(box, FIRST_SEGMENT), Buffer.alloc(4096));
    await box.mount();
    expect(await box.sh('cat f; echo more >>f; epochfs fsck --deep >&2; cat f')).toBe('kept\nkept\nmore\n');

    await shutDown(box);
    const format = storePath(box, 'format.json');
    const original = fs.readFileSync(format, 'utf8');
    fs.writeFileSync(format, original.replace('"version":2', '"version":99'));
    for (const command of [['mount'], ['fsck', '--repair']])
      expect(await box.tryJson(command[0], ...command.slice(1))).toMatchObject({
        code: 1,
        error: { code: 'STORE_TOO_NEW', message: expect.stringContaining('version 99') },
      });
    await box.sh('echo x >f; ck other', { cwd: join(box.tmp, 'other') });

    fs.writeFileSync(format, '\0\0\0');
    await expectRepair(box, /format\.json/);
    expect(fs.readFileSync(format, 'utf8')).toBe(original);
  });

  test('a record that the index never got is a loss, which repair accepts without dropping a file', async () => {
    const box = await mounted();
    await shutDown(box);
    const [index, early] = [storePath(box, 'index'), join(box.tmp, 'index')];
    fs.cpSync(index, early, { recursive: true });
    await box.mount();
    await box.sh(
      `mkdir lost-directory; echo inside >lost-directory/f; echo one >g; echo second-write >>g; sync g`,
    );
    await shutDown(box);
    fs.rmSync(index, { recursive: true });
    fs.renameSync(early, index);
    flip(storePath(box, FIRST_SEGMENT), 'lost-directory');
    flip(storePath(box, FIRST_SEGMENT), 'second-write', -1);

    await box.mount();
    expect(await box.python(`report(attempt(read, 'g'), os.listdir('.'))`)).toEqual(['EIO', ['g']]);
    expect((await box.status()).problem).toContain('epochfs fsck');
    expect((await box.tryJson('fsck')).problems).toContainEqual(
      expect.objectContaining({ kind: 'loss', paths: ['g'] }),
    );
    await expectRepair(box, /check g/);
    expect(await box.sh('ls; cat g lost+found/*')).toBe('g\nlost+found\none\ninside\n');
  });
});

describe('a damaged index', () => {
  test('names the paths and checkpoints, and is rebuilt under a program that has a file open', async () => {
    const [box, ino] = await withHistory();
    const tree = await box.tree(join(box.dir, '.epochfs/checkpoints'), ['mtime', 'inode']);
    await shutDown(box);
    await withIndex(box, async (index) => {
      const [first] = (await index.keys({ gt: 'I', lt: 'J' }).all()).filter((key) => key.endsWith(ino));
      await index.put(first, Buffer.from('garbage'));
    });
    await box.mount();
    expect(await box.python(`report(attempt(read, '.epochfs/checkpoints/a/d/f'))`)).toEqual(['EIO']);
    expect(await box.tryJson('fsck')).toMatchObject({
      code: 1,
      problems: [{ kind: 'index', paths: ['d/f', 'e/f'], checkpoints: ['a', 'b'], live: false }],
    });

    const holder = box.start('exec 3<>open; echo held >&3; rm open; echo ready; read -r; cat /dev/fd/3');
    await holder.printed('ready');
    await expectRepair(box, /rebuilt the index/);
    holder.send();
    expect(await holder.output()).toBe('ready\nheld\n');
    expect(await box.tree(join(box.dir, '.epochfs/checkpoints'), ['mtime', 'inode'])).toEqual(tree);
  });

  test('that is lost, or whose files are ruined, is rebuilt from the journal', async () => {
    const [box] = await withHistory();
    const tree = await box.tree();
    await shutDown(box);
    const index = storePath(box, 'index');
    const ruin = () => fs.readdirSync(index).forEach((name) => fs.writeFileSync(join(index, name), 'ruined'));
    for (const damage of [() => fs.rmSync(index, { recursive: true }), ruin]) {
      await atRest(box);
      damage();
      await expectRepair(box, /so it was rebuilt/);
    }
    await box.mount();
    expect(await box.tree()).toEqual(tree);
    expect(await box.checkpoints()).toEqual(['before', 'a', 'b', 'c']);
  });

  test('is mended from its own records when the manifest is gone too, and its packs are never given up', async () => {
    const [box, ino] = await withHistory();
    const tree = await box.tree();
    await box.json('gc');
    await shutDown(box);
    await withIndex(box, (index) => index.del(`i${ino}`));
    expect((await box.tryJson('fsck')).problems.flatMap(({ paths }: { paths: string[] }) => paths)).toContain(
      'e/f',
    );

    await atRest(box);
    await withIndex(box, async (index) => {
      const [first] = await index.keys({ gt: 'c', lt: 'd' }).all();
      await index.put(first, Buffer.from('garbage'));
    });
    for (const name of ['index/CURRENT', 'manifests']) fs.rmSync(storePath(box, name), { recursive: true });
    await expectRepair(box, /LevelDB's repair[^]*rebuilt the history[^]*now called recovered-/);
    await box.mount();
    expect(await box.tree()).toEqual(tree);
    expect(await box.sh('cat .epochfs/checkpoints/{a/d/f,recovered-*/g}')).toBe('precious-bytes\nfine\n');

    await shutDown(box);
    const packs = fs.readdirSync(storePath(box, 'packs'));
    for (const name of ['index', 'manifests']) fs.rmSync(storePath(box, name), { recursive: true });
    expect(await box.tryJson('fsck', '--repair')).toMatchObject({
      code: 1,
      problems: [{ message: expect.stringContaining('beyond repair') }],
    });
    expect(packs).not.toEqual([]);
    expect(fs.readdirSync(storePath(box, 'packs'))).toEqual(packs);
  });
});
