/** The index is only a cache. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { decodeValue, encodeValue } from '../../dist/store/index/table.js';
import { caughtUp, following } from '../attach/support.js';
import { Direct } from '../store/direct.mjs';
import { mounted, needsRoot, openFixture, type Sandbox, scratch, until } from '../support/index.js';
import { flip, folderOf, kill, logOf, pidOf, reboot, storePath, volume, withIndex } from './damage.js';

async function restartWith(box: Sandbox, damage: () => void): Promise<void> {
  const [keeper, server] = [pidOf(box, 'keeper')!, pidOf(box, 'server')];
  process.kill(keeper, 'SIGSTOP');
  process.kill(server!, 'SIGKILL');
  await until('the server to end', () =>
    /^\d+ \(.*\) Z/.test(fs.readFileSync(`/proc/${server}/stat`, 'utf8')),
  );
  damage();
  process.kill(keeper, 'SIGCONT');
  await until('a successor', () => ![server, undefined].includes(pidOf(box, 'server')));
}

test('after collection, a lost index comes back with every checkpoint, session, fork and handoff', async () => {
  const { box, ws, sh, turn } = await openFixture(
    await mounted('seq 30 >f; echo 1 >untouched; echo 1 >gone'),
  );
  await turn('agent', 'sed -i s/^2$/two/ f; rm gone');
  await ws.checkpoint({ name: 'named', message: 'a message', pin: true });
  const { name } = await ws.save({ goal: 'a goal' });
  await sh('epochfs fork $T/fork; echo forked >$T/fork/new');
  await ws.gc();
  await sh('echo mine >>f; ck later');
  const state = async () => [
    await ws.list(),
    await ws.sessions(),
    await box.tree(),
    await box.tree(join(box.tmp, 'fork')),
  ];
  const before = await state();
  expect(fs.readdirSync(storePath(box, 'journal'))).not.toContain('0000000001.journal');

  await kill(box, 'keeper', 'server');
  await box.sh('fusermount3 -uz $W; fusermount3 -uz $T/fork', { cwd: '/' });
  fs.rmSync(storePath(box, 'index'), { recursive: true });
  await box.mount();
  expect(await state()).toEqual(before);
  expect(await ws.verify(name, { deep: true })).toMatchObject({ problem: null });
  expect((await ws.undo({ session: 'agent' })).merged).toEqual(['f']);
  expect((await ws.fsck({ deep: true })).problems).toEqual([]);
  expect(await box.json('unmount')).toMatchObject({ bypassed: [] });
  expect(await box.sh('ls; sed -n "2p;31p" f')).toBe('f\ngone\nuntouched\n2\nmine\n');
});

test("a wrong byte in the middle of LevelDB's log is found and repaired at opening", async () => {
  const { box, ws, sh } = await openFixture(await mounted('echo old >f'));
  await ws.gc();
  const log = () =>
    storePath(
      box,
      `index/${fs.readdirSync(storePath(box, 'index')).findLast((name) => name.endsWith('.log'))}`,
    );
  const flushed = (text: string) => until('the index', () => fs.readFileSync(log()).includes(text));
  await sh('echo new >f; touch first-batch').then(() => flushed('first-batch'));
  // LevelDB goes on at its next block of 32 KiB.
  for (const name of ['middle', 'last'])
    await sh(`mkdir ${name}; touch ${name}/{1..400} ${name}-batch`).then(() => flushed(`${name}-batch`));
  await reboot(box);
  flip(log(), 'first-batch');
  await box.mount();
  expect(await sh('cat f; ls')).toBe('new\nf\nfirst-batch\nlast\nlast-batch\nmiddle\nmiddle-batch\n');
  expect(logOf(box)).toContain('lost some of its batches, so it was rebuilt');
  expect((await ws.fsck({ deep: true })).problems).toEqual([]);
});

test("a repair that loses changes drops them from the kernel's caches too", async () => {
  const { box, ws, sh } = await openFixture(await mounted('mkdir d; echo old >d/f'));
  await ws.gc();
  const holder = box.start('exec 3<d/f; echo ready; read -r; cat <&3');
  await holder.printed('ready');
  await sh('echo new >d/f; echo >d/lost; sync d/f; cat d/*');
  await restartWith(box, () => {
    fs.rmSync(storePath(box, 'index'), { recursive: true });
    for (const name of fs.readdirSync(storePath(box, 'journal')))
      fs.rmSync(storePath(box, `journal/${name}`));
  });
  expect((await box.status()).problem).toContain('epochfs fsck');
  holder.send();
  expect(await holder.output()).toBe('ready\nold\n');
  expect(await sh('ls d; test ! -e d/lost')).toBe('f\n');
});

test('an older record that a salvaged index shows never replaces the newer original', async () => {
  const box = await following('echo old >f');
  const ino = fs.statSync(join(box.dir, 'f')).ino.toString(16).padStart(10, '0');
  await box.sh('echo newer >f');
  await caughtUp(box);
  await box.json('gc');
  await reboot(box);
  await withIndex(box, async (index) => {
    const keys = (await index.keys({ gt: 'I', lt: 'J' }).all()).filter((key) => key.endsWith(ino));
    const [first, last] = [keys[0], keys.at(-1)!];
    await index.put(last, encodeValue(last, decodeValue(first, await index.get(first))));
  });
  for (const name of ['index/CURRENT', 'manifests']) fs.rmSync(storePath(box, name), { recursive: true });
  await box.tryJson('fsck', '--repair');
  await box.mount();
  // LevelDB's repair puts old logs there, which would keep the names that a purge removes.
  expect.soft(fs.readdirSync(storePath(box, 'index'))).not.toContain('lost');
  await box.json('unmount');
  expect(await box.sh('grep "" f*')).toBe('f:old\nf.bypassed:newer\n');
});

test('a copy that missed the first pack is rebuilt from its journal, which collection would remove', async () => {
  const direct = await new Direct(join(scratch().tmp, 'store')).start();
  direct.create('./f', 0o644);
  direct.write('./f', 0, 5 << 20, 'text');
  direct.opened.busyAt = -Infinity;
  await direct.collect('background');
  const expected = direct.describeAll();
  await direct.stop();
  for (const name of ['packs', 'manifests']) fs.rmSync(join(direct.directory, name), { recursive: true });
  await direct.start();
  await direct.collect('complete');
  expect(direct.describeAll()).toEqual(expected);
  await direct.stop();
});

test('a copy that missed a pack and a part of its manifest still gives its other files', async () => {
  const direct = await new Direct(join(scratch().tmp, 'store')).start();
  const pathsIn = (name: string) =>
    fs.readdirSync(join(direct.directory, name)).map((file) => join(direct.directory, name, file));
  const add = (path: string) => {
    direct.create(path, 0o644);
    direct.write(path, 0, 1000, path);
    return direct.collect('complete');
  };
  await add('./first');
  const [expected, packs] = [direct.read('./first', 0, 1000), pathsIn('packs')];
  const head = pathsIn('manifests').find((path) => path.endsWith('.json'))!;
  const text = fs.readFileSync(head);
  await add('./second');
  await direct.stop();
  for (const path of [...pathsIn('manifests'), ...pathsIn('packs')])
    if (!packs.includes(path)) fs.rmSync(path);
  fs.writeFileSync(head, text);
  await direct.start();
  expect(direct.read('./first', 0, 1000)).toBe(expected);
  expect(() => direct.read('./second', 0, 1000)).toThrow(/missing/);
  await direct.stop();
});

test('a manifest never starts in a segment that collection removes', async () => {
  const direct = await new Direct(join(scratch().tmp, 'store')).start();
  direct.mkdir('./d', 0o755);
  await direct.collect('complete');
  await direct.checkpoint('empty');
  await direct.collect('background');
  await direct.flush();
  direct.rotate();
  await direct.fsync();
  await direct.collect('complete');
  await direct.abandon();
  expect([direct.complaints, direct.door.upkeep.hasLosses]).toEqual([[], false]);
  await direct.stop();
});

test('fsck finds a damaged manifest, and a repair writes another', async () => {
  const { box, ws } = await openFixture(await mounted('echo 1 >f'));
  await ws.gc();
  const pack = fs.readdirSync(storePath(box, 'manifests')).find((name) => name.endsWith('.pack'));
  flip(storePath(box, `manifests/${pack}`), 'epochfs pack', 30);
  expect((await ws.fsck()).problems).toContainEqual(
    expect.objectContaining({ message: expect.stringContaining(pack!) }),
  );
  expect(await ws.fsck({ repair: true })).toMatchObject({ ok: true, repaired: ['wrote a new manifest'] });
});

test('on a full disk a migration loses nothing, and collection makes room for its manifest', async (context) => {
  needsRoot(context);
  const box = scratch();
  await volume(box, box.tmp, 48);
  const direct = await new Direct(join(box.tmp, 'store')).start();
  for (let n = 0; n < 3000; n++) direct.symlink(`./${n}`, randomBytes(500).toString('hex'));
  direct.create('./big', 0o644);
  direct.write('./big', 0, 4 << 20, 'text');
  await direct.collect('complete');
  direct.write('./big', 0, 8 << 20, 'more');
  direct.truncate('./big', 0);
  await direct.reopen();
  const expected = direct.describeAll();
  const { start } = direct;
  direct.start = async () => {
    await box.sh('cat /dev/zero >$T/filler || truncate -s -200K $T/filler');
    return start.call(direct);
  };
  await direct.migrate();
  expect([direct.describeAll(), direct.complaints]).toEqual([
    expected,
    [expect.stringContaining('cannot write a manifest')],
  ]);

  direct.start = start;
  await direct.collect('complete');
  await box.sh('rm $T/filler');
  await direct.loseIndex();
  expect(direct.describeAll()).toEqual(expected);
  await direct.stop();
});

test('a copy that rsync makes beside writers and collection opens elsewhere, and exports its checkpoints', async () => {
  const { box, sh } = await openFixture(await mounted());
  await sh(
    'head -c 2M /dev/urandom >data; seq 1000 >f; ck one; epochfs gc; head -c 1M /dev/urandom >more; ck two',
  );
  const trees = await Promise.all(
    ['one', 'two'].map((name) => box.tree(join(box.dir, '.epochfs/checkpoints', name))),
  );
  const segments = () => fs.readdirSync(storePath(box, 'journal'));
  const [listed] = segments();

  // Between its list of files and their contents, the segment of `two` is packed in the background.
  const rsync = box.start(
    'rsync -av --bwlimit=20m --exclude reserve --exclude "*.sock" $EPOCHFS_HOME/ $T/state --outbuf=L --stop-after=2',
  );
  await rsync.printed('format.json');
  await sh(
    `kill -STOP $(pgrep -g ${rsync.pid} rsync) || true; for n in 1 2 3; do head -c 34M /dev/zero >churn; done; rm churn`,
  );
  await until(
    'a new manifest',
    () => fs.readdirSync(storePath(box, 'manifests')).filter((name) => name.endsWith('.json')).length > 1,
  );
  expect(segments()).toContain(listed);
  process.kill(-rsync.pid, 'SIGCONT');
  expect([0, 24]).toContain((await rsync.result()).code);

  const elsewhere = scratch();
  await elsewhere.sh(
    `cp -a ${box.tmp}/state/. $EPOCHFS_HOME; cd $EPOCHFS_HOME/workspaces/*; rm -f keeper server`,
    { cwd: '/' },
  );
  for (const [at, name] of ['one', 'two'].entries()) {
    await elsewhere.sh(`epochfs export ${name} $T/${name} -w ${box.dir}`, { cwd: '/' });
    expect(await elsewhere.tree(join(elsewhere.tmp, name))).toEqual(trees[at]);
  }
  expect(folderOf(box)).not.toBe(folderOf(elsewhere, box.dir));
});
