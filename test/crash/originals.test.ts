import fs from 'node:fs';
import { expect, test } from 'vitest';
import type { Workspace } from '../../src/index.js';
import { tolerating } from '../../src/system/errors.js';
import { following, underneath } from '../attach/support.js';
import { kill, pidOf, reboot, volume } from '../faults/damage.js';
import { expectSound, unlessKilled } from '../model/real-workspace.js';
import {
  announce,
  count,
  needsRoot,
  NO_TIME_LIMIT,
  openWorkspace,
  Random,
  type Sandbox,
  scratch,
  type Tree,
  until,
} from '../support/index.js';
import { folderOf, isStopped } from './processes.js';

const KILLS = count('UPDATE_KILLS', 2, 100);
const CUTS = count('UPDATE_CUTS', 2, 100);

/** Each file ends with its own checksum, so one that is half written shows. A small change is synced file by file, and a large one whole. */
const edits = (random: Random) => `
  import hashlib, random, shutil
  random.seed(${random.below(1e9)})
  def fresh(): return "%08x" % random.getrandbits(32)
  def save(path):
    data = random.randbytes(random.choice([10, 3000, 70000]))
    with open(path, "wb") as file: file.write(data + hashlib.md5(data).digest())
  def some(kind): return random.choice([f"{top}/{name}" for top, *names in sorted(os.walk(".")) for name in sorted(names[kind])])
  def new(): return f"{some(0)}/{fresh()}"
  def discard(path):
    if path.count("/") > 1: shutil.rmtree(path)
  while len(os.listdir()) < 4: os.mkdir(name := fresh()); save(f"{name}/first")
  save(new())
  edits = [lambda: save(new())] * 4 + [lambda: save(some(1))] * 3 + [
    lambda: os.mkdir(new()), lambda: os.rename(some(0), new()), lambda: os.rename(some(1), new()),
    lambda: os.link(some(1), new()), lambda: os.unlink(some(1)), lambda: discard(some(0))]
  for _ in range(${random.pick([12, 150])}):
    try: random.choice(edits)()
    except (OSError, IndexError): pass`;

const HALF_WRITTEN = `
  import hashlib
  def is_whole(data): return hashlib.md5(data[:-16]).digest() == data[-16:]
  report([f"{top}/{name}" for top, _, names in os.walk(".") for name in names if not is_whole(open(f"{top}/{name}", "rb").read())])`;

const treeOf = (box: Sandbox, directory = box.dir): Promise<Tree> => box.tree(directory, ['mtime', 'links']);

function caughtUp(workspace: Workspace) {
  return until('the originals to catch up', async () => (await workspace.status()).originals?.current);
}

interface Change {
  before: Tree;
  after: Tree;
  /** The last update with the old tree began before this time. */
  started: number;
}

/** Returns when an update writes its drafts, has placed some share of them, or has just ended. It does not sleep, since those moments are short. */
function awaitStage(holder: string, since: number, stage: number, random: Random): void {
  const [share, deadline] = [random.below(100) / 100, Date.now() + 60_000];
  for (let most = 0; Date.now() < deadline;) {
    const { asOf, mixed } = JSON.parse(fs.readFileSync(`${holder}/label.json`, 'utf8'));
    const drafts = tolerating(['ENOENT'], () => fs.readdirSync(`${holder}/staging`).length) ?? 0;
    most = Math.max(most, drafts);
    if (Date.parse(asOf) > since || [drafts > 0, mixed && drafts <= share * most][stage]) return;
  }
  throw new Error('no update came');
}

/** Makes a change, and stops the server during the update that follows. */
async function stopDuringUpdate(
  box: Sandbox,
  workspace: Workspace,
  round: number,
  random: Random,
): Promise<Change> {
  await caughtUp(workspace);
  const [before, started, server] = [await treeOf(box), Date.now(), pidOf(box, 'server')!];
  const holder = `${underneath(box)}/.epochfs-originals`;
  // One rollback is the whole change, so an update sees all of it or none.
  const fork = await workspace.fork(`${box.tmp}/fork`);
  await box.python(edits(random), { cwd: fork.path });
  const after = await treeOf(box, fork.path);
  const { checkpoint } = await fork.unmount().finally(() => fork.close());
  await workspace.rollback(checkpoint!);
  awaitStage(holder, started, [1, 1, 0, 1, 2][round % 5], random);
  process.kill(server, 'SIGSTOP');
  await until('the server to stop', () => isStopped(server));
  return { before, started, after };
}

/** The originals are whole files, and are exactly the old tree or the new one unless their note says that they are a mixture. */
async function expectUsable(box: Sandbox, { before, after, started }: Change): Promise<string> {
  const files = `${box.dir}/.epochfs-originals/files`;
  expect(await box.python(HALF_WRITTEN, { cwd: files })).toEqual([[]]);
  const note = fs.readFileSync(`${box.dir}/EPOCHFS-NOT-MOUNTED.txt`, 'utf8');
  if (note.includes('some of them newer')) return 'mixed';
  const isNew = Date.parse(/as they were at (\S+Z)/.exec(note)![1]) > started;
  expect(await treeOf(box, files), note).toEqual(isNew ? after : before);
  return isNew ? 'new' : 'old';
}

async function expectWhole(box: Sandbox, workspace: Workspace, tree: Tree): Promise<void> {
  expect(await workspace.unmount()).toMatchObject({ bypassed: [], warnings: [] });
  expect(await treeOf(box)).toEqual(tree);
  await expectSound(workspace);
}

function tally(outcomes: string[]): string {
  return [...new Set(outcomes)]
    .map((kind) => `${outcomes.filter((one) => one === kind).length} ${kind}`)
    .join(', ');
}

/** What the interrupted update had written is outdated by the time that the next one sees it. */
async function expectRecovery(box: Sandbox, workspace: Workspace, random: Random): Promise<void> {
  await box.python(edits(random));
  await workspace.gc();
  const tree = await treeOf(box);
  if (random.oneIn(2)) await caughtUp(workspace);
  await expectWhole(box, workspace, tree);
  await workspace.mount();
}

test('killing the daemons during an update of the originals loses nothing', NO_TIME_LIMIT, async () => {
  announce(`update kills: ${KILLS} to make`);
  const [random, box, outcomes] = [new Random(), await following(), [] as string[]];
  const workspace = await openWorkspace(box);
  for (let kills = 0; kills < KILLS; kills++) {
    const change = await stopDuringUpdate(box, workspace, kills, random);
    if (kills % 2 === 0) {
      await kill(box, 'server');
      await until('the next server', () => unlessKilled(workspace.list()));
      await caughtUp(workspace);
      expect(await treeOf(box, `${underneath(box)}/.epochfs-originals/files`)).toEqual(change.after);
      outcomes.push('resumed');
    } else {
      await reboot(box);
      outcomes.push(await expectUsable(box, change));
      await workspace.close().then(() => workspace.mount());
    }
    await expectRecovery(box, workspace, random);
  }
  announce(`update kills: ${KILLS} made (${tally(outcomes)}); nothing lost`);
});

/**
 * The project and the state directory each get an ext4 of their own, which writes nothing that it is not asked to. So
 * each image holds what a power cut would leave. A sync of another file commits renames whose data is not written.
 */
const DISKS = {
  attach: `PATH=$PATH:/usr/sbin
    mount -o loop,commit=3000,noauto_da_alloc $T/project.image $T/project; mount -o loop,commit=3000 $T/state.image $EPOCHFS_HOME`,
  make: `PATH=$PATH:/usr/sbin; mkdir $T/project $EPOCHFS_HOME
    for disk in project state; do truncate -s 160M $T/$disk.image; mkfs.ext4 -q -b 4096 -E lazy_itable_init=0 $T/$disk.image; done`,
  commit: 'dd if=/dev/null of=$T/project/other-$RANDOM conv=fsync status=none',
  copy: 'for disk in project state; do until cp $T/$disk.image $T/$disk.cut && cmp -s $T/$disk.{image,cut}; do :; done; done',
  swap: 'umount -l $T/project $EPOCHFS_HOME; for disk in project state; do mv $T/$disk.{cut,image}; done',
};

test('a power cut during an update leaves both copies usable', NO_TIME_LIMIT, async (context) => {
  needsRoot(context);
  announce(`update power cuts: ${CUTS} to make`);
  const [random, box, outcomes] = [new Random(), scratch(), [] as string[]];
  const outside = (script: string) => box.sh(script, { cwd: '/' });
  await volume(box, box.tmp, 1000);
  await outside(`${DISKS.make}; ${DISKS.attach}; mkdir $T/project/w`);
  Object.assign(box, { dir: (box.env.W = `${box.tmp}/project/w`) });
  await following('', box);
  const workspace = await openWorkspace(box);
  for (let cuts = 0; cuts < CUTS; cuts++) {
    const change = await stopDuringUpdate(box, workspace, cuts, random);
    await outside(random.oneIn(2) ? `${DISKS.commit}; ${DISKS.copy}` : DISKS.copy);
    await reboot(box);
    await workspace.close();
    await outside(`${DISKS.swap}; ${DISKS.attach}`);
    // The log is never synced, so its end may be zeros.
    fs.truncateSync(folderOf(box).logPath);
    outcomes.push(await expectUsable(box, change));
    await workspace.mount();
    expect(await treeOf(box)).toEqual(change.after);
    await expectRecovery(box, workspace, random);
  }
  announce(`update power cuts: ${CUTS} made (${tally(outcomes)}); nothing lost`);
});
