import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import type { Workspace } from '../../src/index.js';
import { expectSound, unlessKilled } from '../model/real-workspace.js';
import {
  announce,
  count,
  killIfAlive,
  NO_TIME_LIMIT,
  Random,
  type Sandbox,
  scratch,
  type Tree,
  until,
  workspaceOf,
} from '../support/index.js';
import { folderOf, serversOf } from './processes.js';

const KILLS = count('ATTACH_KILLS', 1, 100);

/** Many names at the top, because those are what a mount and an unmount move. */
const POPULATE = `
  for i in range(150):
      write(f"f{i}", b"%d," % i * (i * 20))
  for i in range(10):
      os.makedirs(f"d{i}/inner")
      write(f"d{i}/inner/file", b"inner")
      os.link(f"f{i}", f"d{i}/twin")
      os.symlink(f"f{i}", f"l{i}")
      os.setxattr(f"f{i}", "user.k", b"v")
  write("large", b"0123456" * 400000)`;

const edits = (seed: number) => `
  import random, shutil
  random.seed(${seed})
  for name in random.sample(sorted(n for n in os.listdir() if n[0] == "f"), 60):
      with open(name, "ab") as file:
          file.write(b"more")
      if random.random() < 0.3:
          os.rename(name, f"f{random.random()}")
  old = random.choice(sorted(n for n in os.listdir() if n[0] == "d"))
  shutil.copytree(old, "d${seed}")
  shutil.rmtree(old)`;

const treeOf = (box: Sandbox): Promise<Tree> => box.tree(box.dir, ['mtime', 'xattrs', 'links']);

/** How long each command has been seen to take, which is when it is worth killing. */
const durations = { mount: 100, unmount: 100 };

/** Kills at a random moment of the command, or of its moving of files. Says whether that interrupted it. */
async function interrupt(box: Sandbox, workspace: Workspace, command: 'mount' | 'unmount', random: Random) {
  await workspace.status();
  const [folder, started] = [folderOf(box), Date.now()];
  const keeper = folder.keeper()!;
  const victims = [...(random.oneIn(3) ? [] : [keeper]), ...serversOf(keeper)];
  let ended = false;
  const running = unlessKilled<unknown>(workspace[command]()).finally(() => (ended = true));
  void running.then(
    (result) => result && (durations[command] = Date.now() - started),
    () => {},
  );
  if (random.oneIn(2)) await sleep(random.below(durations[command]));
  else
    await until('the move', () => ended || folder.read().phase === 'moving').then(() =>
      sleep(random.below(15)),
    );
  for (const pid of victims) killIfAlive(pid);
  const result = await running;
  if (!result) durations[command] = Math.ceil(durations[command] * 1.2);
  await workspace.close();
  return !result;
}

/** Either command must find all the files, however far the other got. */
async function expectRecovery(box: Sandbox, workspace: Workspace, tree: Tree, random: Random): Promise<void> {
  const commands = random.pick([['mount', 'unmount'], ['unmount']] as const);
  for (const command of commands) {
    const result = await until(command, () => unlessKilled<unknown>(workspace[command]()));
    expect(result).toMatchObject({ bypassed: [], warnings: [] });
    expect(await treeOf(box), `after ${command}`).toEqual(tree);
  }
  await expectSound(workspace);
}

async function prepared(): Promise<[Sandbox, Workspace]> {
  const box = scratch();
  await box.python(POPULATE);
  const workspace = await workspaceOf(box);
  onTestFinished(() => workspace.close());
  return [box, workspace];
}

test('killing the daemons during the first import loses nothing', NO_TIME_LIMIT, async () => {
  announce(`import kills: ${KILLS} to make`);
  const [random, [box]] = [new Random(), await prepared()];
  const tree = await treeOf(box);
  for (let kills = 0; kills < KILLS;) {
    const workspace = await workspaceOf(box);
    if (await interrupt(box, workspace, 'mount', random)) kills++;
    await expectRecovery(box, workspace, tree, random);
    await workspace.unmount({ forget: true });
    await workspace.close();
  }
  announce(`import kills: ${KILLS} made; nothing lost`);
});

test('killing the daemons during an unmount loses nothing', NO_TIME_LIMIT, async () => {
  announce(`unmount kills: ${KILLS} to make`);
  const [random, [box, workspace]] = [new Random(), await prepared()];
  for (let kills = 0; kills < KILLS;) {
    await workspace.mount();
    await box.python(edits(random.below(1e9)));
    const tree = await treeOf(box);
    if (await interrupt(box, workspace, 'unmount', random)) kills++;
    await expectRecovery(box, workspace, tree, random);
  }
  announce(`unmount kills: ${KILLS} made; nothing lost`);
});
