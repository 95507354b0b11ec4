/** A large clone, which is mounted before all its names are in the store. */
import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { Filler } from '../../dist/server/remotes/filler.js';
import { Edit, NO_EPOCH, ROOT } from '../../dist/store/index.js';
import { folderOf, volume } from '../faults/damage.js';
import { Direct } from '../store/direct.mjs';
import { scratchDirectory } from '../store/script.js';
import { longTest, needsRoot, Random, type Sandbox, until } from '../support/index.js';
import { crafting, entry } from './crafted.js';
import { inDirectory, killServer, machine, origin } from './machine.js';
import { CHANGES, DETAILS, ODD_TREE } from './odd-tree.js';

const numbered = <T>(count: number, make: (name: string) => T) =>
  Array.from({ length: count }, (_, n) => make(String(n).padStart(4, '0')));

function hasOutline({ home }: Sandbox): boolean {
  const [folder] = fs.readdirSync(join(home, 'workspaces'));
  return 'outline' in JSON.parse(fs.readFileSync(join(home, 'workspaces', folder, 'workspace.json'), 'utf8'));
}

/** The server must have an ignore file before anything changes, and a crafted one is in the only data pack. */
function cutDataPack({ env }: Sandbox): () => void {
  const packs = join(env.R!, 'packs');
  const pack = join(
    packs,
    fs.readdirSync(packs).find((name) => name.includes('-data-'))!,
  );
  const intact = fs.readFileSync(pack);
  fs.truncateSync(pack, 10);
  return () => fs.writeFileSync(pack, intact);
}

test.for([
  ['hard links', ODD_TREE, CHANGES],
  [
    'directories that later checkpoints move, replace and remove unread',
    'for d in {a,b,c,d,e}/{p,q}/{x,y}; do mkdir -p $d; echo $d >$d/f; done',
    [
      'mv a/p/x b/q/y/; mv c z',
      'rm -r d/p; mv e/q/y/f top; rm -r b/p; echo file >b/p',
      'chmod 700 z/q; mv e/p z/p/x/',
    ],
  ],
] as const)('every checkpoint of a project with %s comes whole', async ([, prepare, changes]) => {
  const at = inDirectory();
  const first = await origin(at, prepare, 'ck c0');
  const trees = [await first.tree(first.dir, DETAILS)];
  for (const [n, change] of changes.entries()) {
    await first.sh(`${change}; ck c${n + 1}`);
    trees.push(await first.tree(first.dir, DETAILS));
  }
  await first.sh('epochfs push "$R"');

  const box = machine(at);
  box.env.EPOCHFS_OUTLINE_ABOVE = '0';
  await box.spawn(['epochfs', 'clone', at.url, box.dir, '--lazy']).output();
  expect(await box.tree(box.dir, DETAILS)).toEqual(trees.at(-1));
  for (const [n, tree] of trees.entries())
    expect(await box.tree(`${box.dir}/.epochfs/checkpoints/c${n}`, DETAILS)).toEqual(tree);
  const diff = 'epochfs diff c0 c3 | cat';
  expect(await box.sh(diff)).toBe(await first.sh(diff));
  await box.sh('epochfs gc; epochfs fsck --deep');
  expect(hasOutline(box)).toBe(false);
});

test('files can be read before all names are in, and a change waits for those, through a takeover too', async () => {
  const box = machine(inDirectory());
  const { directory, file, publish } = await crafting(box);
  const linked = entry('linked', { group: 'g' });
  const many = numbered(30, (name) => directory(name, numbered(100, entry)));
  await publish(
    { one: [file('.gitignore', 'out\n'), ...many, linked, directory('x', [directory('y', [linked])])] },
    0,
  );
  const mend = cutDataPack(box);

  const { stdout } = await box.epochfs('clone', box.env.R!, box.dir, '--lazy', '--json');
  expect(JSON.parse(stdout).absent_bytes).toBe(4);
  expect(await box.sh('ls 0029 | wc -l; stat -c %h . 0007 linked')).toBe('100\n33\n2\n2\n');
  await killServer(box);
  expect(await box.sh('ls 0011 | wc -l')).toBe('100\n');
  for (const change of ['touch 0003/new', 'rm 0003/0001', 'mkdir .epochfs/checkpoints/early'])
    expect((await box.trySh(change)).stderr).toContain('Input/output error');
  expect(await box.tryJson('checkpoint')).toMatchObject({
    error: { code: 'REMOTE_DAMAGED', hint: expect.stringContaining('unmount --forget') },
  });
  expect([(await box.epochfs('unmount', box.dir)).code, hasOutline(box)]).toEqual([1, true]);

  mend();
  await box.sh('echo new >0003/new; ck two; epochfs fsck');
  expect(await box.sh('epochfs diff one two --patch | grep ^+++; find . -type f | wc -l')).toBe(
    '+++ b/0003/new\n3004\n',
  );
});

test('a write that has waited for the names in vain leaves nothing for others to read', async () => {
  const box = machine(inDirectory());
  box.env.EPOCHFS_OUTLINE_ABOVE = '0';
  const { file, publish } = await crafting(box);
  await publish({ one: [file('.gitignore', 'out\n'), entry('holes', { size: 8192 })] }, 0);
  cutDataPack(box);
  await box.spawn(['epochfs', 'clone', box.env.R!, box.dir, '--lazy']).output();
  const [code] = await box.python(`
    fd = os.open('holes', os.O_RDWR); os.pread(fd, 8192, 0)
    try: os.pwrite(fd, b'x' * 10, 100)
    except OSError as error: report(errno.errorcode[error.errno])`);
  expect(code).toBe('EIO');
  await until('the old bytes', async () => (await box.sh("tr -d '\\0' <holes")) === '');
});

test('when the names of a directory find no room, it is complete for none of those who wait for it', async () => {
  const direct = await new Direct(join(scratchDirectory(), 'store')).start();
  const answers = { entryAt: entry('', { mode: 0o40755 }), entries: numbered(3, entry) };
  const remote = { use: (task) => task({ call: async (name) => answers[name] }) };
  await direct.door.withReader(async (reader) => {
    const epoch = reader.graft(NO_EPOCH, new Edit().setAttributes(ROOT, { mode: 0o755 }));
    const attempt = () => new Filler(direct.door, reader, remote, { epoch, owner: [0, 0] }, () => {});
    const full = Object.assign(new Error('full'), { code: 'ENOSPC' });
    vi.spyOn(direct.opened.journal, 'append').mockImplementationOnce(() => {
      throw full;
    });
    vi.spyOn(direct.opened.space, 'releaseSome').mockReturnValue(false);

    const filler = attempt();
    const failed = { status: 'rejected', reason: full };
    expect(await Promise.allSettled([filler.fillOne(ROOT), filler.fillOne(ROOT)])).toEqual([failed, failed]);
    await attempt().fillOne(ROOT);
    expect(Object.keys(direct.describe(epoch)).sort()).toEqual(['.', './0000', './0001', './0002']);
  });
  await direct.stop();
});

longTest(
  'a disk that fills while the names come in hides none, and they all come once there is room',
  async ({ skip }) => {
    needsRoot({ skip });
    const box = machine(inDirectory());
    await volume(box, box.home, 24);
    const { directory, publish } = await crafting(box);
    const links = numbered(100, (name) =>
      entry(name, { mode: 0o120777, size: 4000, target: 'x'.repeat(4000) }),
    );
    await publish({ one: numbered(100, (name) => directory(name, links)) }, 0);

    await box.spawn(['epochfs', 'clone', box.env.R!, box.dir]).output();
    await until('the failure', async () => /space/.test((await box.status()).remotes[0].problem));
    const listings = `for d in 009?; do (names=$(ls $d 2>&1) && wc -l <<<"$names" || echo "\${names##*: }") & done`;
    expect(await box.sh(`${listings} | cat`)).toMatch(/^((100|No space left on device)\n){10}$/);

    await box.sh('mount -o remount,size=256m "$EPOCHFS_HOME"', { cwd: '/' });
    await box.sh('epochfs pull; epochfs fsck');
    expect([await box.sh('find . -type l | wc -l'), hasOutline(box)]).toEqual(['10000\n', false]);
  },
);

test('a size limit deletes no checkpoint that an outline needs', async () => {
  const box = machine(inDirectory());
  box.env.EPOCHFS_OUTLINE_ABOVE = '0';
  const { directory, file, publish } = await crafting(box);
  const kept = [file('.gitignore', 'out\n'), directory('a', [entry('f')])];
  await publish({ one: kept, two: [...kept, entry('b')] }, 1, { two: 0 }, 'automatic');
  const mend = cutDataPack(box);
  await box.sh(`epochfs config -g --max-size 1M; epochfs clone "$R" "$W" --lazy`, { cwd: box.tmp });
  fs.writeFileSync(join(folderOf(box), 'ballast'), Buffer.alloc(2 << 20, 1));
  await until('a collection', async () => /size limit/.test((await box.status()).problem));

  mend();
  expect(await box.sh('epochfs pull >/dev/null; touch new; find . -type f | sort | xargs')).toBe(
    './.gitignore ./a/f ./b ./new\n',
  );
});

test('a clone whose names cannot all be entered can be forgotten, and leaves an empty directory', async () => {
  const box = machine(inDirectory());
  box.env.EPOCHFS_OUTLINE_ABOVE = '0';
  const { directory, file, publish } = await crafting(box);
  const names = [entry('x', { group: 'g' }), entry('y', { group: 'g', mode: 0o100600 })];
  await publish({ one: [directory('a', [file('f', 'fine')]), directory('z', names)] }, 0);

  await box.spawn(['epochfs', 'clone', box.env.R!, box.dir]).output();
  await until('the failure', async () => /names disagree/.test((await box.status()).remotes[0].problem));
  expect(await box.sh('cat a/f')).toBe('fine');
  expect((await box.trySh('ls z')).stderr).toContain('Input/output error');
  await box.unmount('--forget');
  expect([fs.readdirSync(box.dir), fs.readdirSync(join(box.env.R!, 'claims'))]).toEqual([[], []]);
});

test('kills while the names come in lose none, and give none another inode', async () => {
  const [box, random] = [machine(inDirectory()), new Random()];
  const { directory, file, publish } = await crafting(box);
  const linked = (name: string) => file(name, 'shared', { group: 'g' });
  const leaves = numbered(20, (name) =>
    directory(
      name,
      numbered(100, (one) => file(one, one)),
    ),
  );
  const top = [directory('a', [linked('x')]), ...numbered(12, (name) => directory(`m${name}`, leaves))];
  const wide = directory('wide', numbered(6000, entry));
  await publish({ one: [...top, wide, directory('z', [linked('y')])] }, 0);

  await box.spawn(['epochfs', 'clone', box.env.R!, box.dir]).output();
  const probe = 'stat -c "%i %s" m0011/0019/0042';
  const [before, writer] = [await box.sh(probe), box.start('echo written >m0000/new')];
  for (let kills = 0; kills < 4 && hasOutline(box); kills++) {
    await killServer(box);
    await box.status();
    await sleep(random.below(300));
  }
  await writer.output();
  await box.sh('epochfs fsck');
  expect(await box.sh('find . -type f | wc -l; stat -c "%h %Y" a/x z/y wide; cat m0000/new')).toBe(
    `${12 * 2000 + 6000 + 3}\n2 0\n2 0\n2 0\nwritten\n`,
  );
  expect(await box.sh(`epochfs fork "$T/fork" >/dev/null; cd "$T/fork"; ${probe}`)).toBe(before);
});
