import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { expectCheckpoint, expectDiff, expectTree, type Seen } from './checks.js';
import { fileOperations } from './file-operations.js';
import { forkOperations } from './forks.js';
import { goingBackOperations } from './going-back.js';
import type { Model } from './model.js';
import { spaceOperations } from './space.js';
import { newId, type Tree } from './tree.js';
import {
  closeAll,
  fileOperation,
  hasCheckpoint,
  type Operation,
  someCheckpoint,
  type World,
} from './world.js';

const treeOf = (model: Model, ref: string) => (ref === 'live' ? model.live : model.checkpoints.get(ref)!);

function expectKept(model: Model, state: Tree): void {
  const wanted = state.describe();
  const kept = [...model.checkpoints.values()].some((tree) => isDeepStrictEqual(tree.describe(), wanted));
  expect(kept, 'a checkpoint holds the state that was left').toBe(true);
}

/** Names are used again after a delete. */
async function checkpoint({ rig, model, random }: World): Promise<void> {
  const name = `c${random.below(12)}`;
  const taken = model.checkpoints.has(name);
  rig.note('checkpoint', name);
  if (random.oneIn(3))
    await rig.expectCall(['mkdir', `./.epochfs/checkpoints/${name}`, 0], taken ? 'EEXIST' : 'ok');
  else if (taken)
    await expect(rig.workspace.checkpoint({ name })).rejects.toHaveProperty('code', 'CHECKPOINT_EXISTS');
  else await rig.workspace.checkpoint({ name });
  if (!taken) model.checkpoint(name);
}

async function rollback(world: World): Promise<void> {
  const { rig, model } = world;
  const [name, before] = [someCheckpoint(world), model.live];
  rig.note('rollback', name);
  const { saved, previous } = await rig.workspace.rollback(name);
  model.rollback(name, saved);
  expect(model.checkpoints.get(previous)!.describe(), 'the way back').toEqual(before.describe());
}

async function deleteCheckpoint(world: World): Promise<void> {
  const name = someCheckpoint(world);
  world.rig.note('delete', name);
  await world.rig.workspace.delete(name);
  world.model.delete(name);
}

async function diff(world: World): Promise<void> {
  const { rig, model, random } = world;
  const [from, to] = [0, 1].map(() => (random.oneIn(3) ? 'live' : someCheckpoint(world)));
  rig.note('diff', from, to);
  expectDiff(await rig.workspace.diff(from, to), treeOf(model, from), treeOf(model, to));
}

async function list({ rig, model }: World): Promise<void> {
  const names = [...model.checkpoints.keys()];
  expect((await rig.workspace.list()).map(({ name }) => name)).toEqual(names);
  await rig.expectCall(['list', './.epochfs/checkpoints'], names.sort());
}

/** An import decides for itself which files are still the same inode, so the model follows it in that. */
async function adoptInodes({ rig, model }: World, before: Tree): Promise<void> {
  const ids = new Map(before.walk().map(([, node]) => [node.ino, node.id]));
  const seen: Record<string, Seen> = await rig.call('walk', '.', false);
  for (const [path, node] of model.live.walk()) node.ino = seen[path]?.ino;
  model.live = model.live.copy((node) => ids.get(node.ino) ?? newId());
}

/** The edits in between go to the host's filesystem, so they test the model too. */
async function remount(world: World): Promise<void> {
  const { rig, model, random } = world;
  await closeAll(world);
  await expectTree(rig, model.live, '.', false, true);
  const before = model.live.copy();
  await rig.collecting;
  rig.note('unmount');
  expect(await rig.workspace.unmount()).toMatchObject({ bypassed: [], warnings: [] });
  await expectTree(rig, model.live, '.', false);
  const portable = { ...fileOperations, fallocate: { weight: 0 }, tmpfile: { weight: 0 } };
  for (let edits = random.pick([0, 1, 3, 10]); edits > 0; edits--)
    await fileOperation(world, random.weighted(portable));
  await closeAll(world);
  rig.note('mount');
  const { checkpoint: imported } = await rig.workspace.mount();
  await adoptInodes(world, before);
  for (const { name } of await rig.workspace.list()) {
    if (!model.checkpoints.has(name)) model.checkpoint(name, name === imported ? model.live : before);
  }
  if (!isDeepStrictEqual(before.describe(), model.live.describe())) expectKept(model, before);
}

async function kill({ rig }: World): Promise<void> {
  rig.note('kill');
  await rig.killServer();
}

/** To test another command, add a row here. */
export const operations: Record<string, Operation> = {
  ...Object.fromEntries(
    Object.entries(fileOperations).map(([name, { weight }]) => [
      name,
      { weight, run: (world: World) => fileOperation(world, name) },
    ]),
  ),
  ...goingBackOperations,
  ...forkOperations,
  ...spaceOperations,
  checkpoint: { weight: 12, run: checkpoint },
  rollback: { weight: 12, needs: hasCheckpoint, run: rollback },
  delete: { weight: 5, needs: hasCheckpoint, run: deleteCheckpoint },
  diff: { weight: 6, needs: hasCheckpoint, run: diff },
  view: { weight: 5, needs: hasCheckpoint, run: (w) => expectCheckpoint(w.rig, w.model, someCheckpoint(w)) },
  list: { weight: 2, run: list },
  kill: { weight: 1, run: kill },
  remount: { weight: 2, run: remount },
};
