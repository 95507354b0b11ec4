import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { expectCheckpoint, expectDiff, expectTree, type Seen } from './checks.js';
import { fileOperations } from './file-operations.js';
import { forkOperations } from './fork-operations.js';
import { undoOperations } from './undo-operations.js';
import type { Model } from './model.js';
import { spaceOperations } from './space-operations.js';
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
async function checkpoint({ real, model, random }: World): Promise<void> {
  const name = `c${random.below(12)}`;
  const taken = model.checkpoints.has(name);
  real.note('checkpoint', name);
  if (random.oneIn(3))
    await real.expectCall(['mkdir', `./.epochfs/checkpoints/${name}`, 0], taken ? 'EEXIST' : 'ok');
  else if (taken)
    await expect(real.workspace.checkpoint({ name })).rejects.toHaveProperty('code', 'CHECKPOINT_EXISTS');
  else await real.workspace.checkpoint({ name });
  if (!taken) model.checkpoint(name);
}

async function rollback(world: World): Promise<void> {
  const { real, model } = world;
  const [name, before] = [someCheckpoint(world), model.live];
  real.note('rollback', name);
  const { saved, previous } = await real.workspace.rollback(name);
  model.rollback(name, saved);
  expect(model.checkpoints.get(previous)!.describe(), 'the way back').toEqual(before.describe());
}

async function deleteCheckpoint(world: World): Promise<void> {
  const name = someCheckpoint(world);
  world.real.note('delete', name);
  await world.real.workspace.delete(name);
  world.model.delete(name);
}

async function diff(world: World): Promise<void> {
  const { real, model, random } = world;
  const [from, to] = [0, 1].map(() => (random.oneIn(3) ? 'live' : someCheckpoint(world)));
  real.note('diff', from, to);
  expectDiff(await real.workspace.diff(from, to), treeOf(model, from), treeOf(model, to));
}

async function list({ real, model }: World): Promise<void> {
  const names = [...model.checkpoints.keys()];
  expect((await real.workspace.list()).map(({ name }) => name)).toEqual(names);
  await real.expectCall(['list', './.epochfs/checkpoints'], names.sort());
}

/** An import decides for itself which files are still the same inode, so the model follows it in that. */
async function adoptInodes({ real, model }: World, before: Tree): Promise<void> {
  const ids = new Map(before.walk().map(([, node]) => [node.ino, node.id]));
  const seen: Record<string, Seen> = await real.call('walk', '.', false);
  for (const [path, node] of model.live.walk()) node.ino = seen[path]?.ino;
  model.live = model.live.copy((node) => ids.get(node.ino) ?? newId());
}

/** The edits in between go to the host's filesystem, so they test the model too. */
async function remount(world: World): Promise<void> {
  const { real, model, random } = world;
  await closeAll(world);
  await expectTree(real, model.live, '.', false, true);
  const before = model.live.copy();
  await real.collecting;
  real.note('unmount');
  expect(await real.workspace.unmount()).toMatchObject({ bypassed: [], warnings: [] });
  await expectTree(real, model.live, '.', false);
  const onAnyHost = { ...fileOperations, fallocate: { weight: 0 }, tmpfile: { weight: 0 } };
  for (let edits = random.pick([0, 1, 3, 10]); edits > 0; edits--)
    await fileOperation(world, random.weighted(onAnyHost));
  await closeAll(world);
  real.note('mount');
  const { checkpoint: imported } = await real.workspace.mount();
  await adoptInodes(world, before);
  for (const { name } of await real.workspace.list()) {
    if (!model.checkpoints.has(name)) model.checkpoint(name, name === imported ? model.live : before);
  }
  if (!isDeepStrictEqual(before.describe(), model.live.describe())) expectKept(model, before);
}

async function kill({ real }: World): Promise<void> {
  real.note('kill');
  await real.killServer();
}

/** To test another command, add a row here. */
export const operations: Record<string, Operation> = {
  ...Object.fromEntries(
    Object.entries(fileOperations).map(([name, { weight }]) => [
      name,
      { weight, run: (world: World) => fileOperation(world, name) },
    ]),
  ),
  ...undoOperations,
  ...forkOperations,
  ...spaceOperations,
  checkpoint: { weight: 12, run: checkpoint },
  rollback: { weight: 12, needs: hasCheckpoint, run: rollback },
  delete: { weight: 5, needs: hasCheckpoint, run: deleteCheckpoint },
  diff: { weight: 6, needs: hasCheckpoint, run: diff },
  view: { weight: 5, needs: hasCheckpoint, run: (w) => expectCheckpoint(w.real, w.model, someCheckpoint(w)) },
  list: { weight: 2, run: list },
  kill: { weight: 1, run: kill },
  remount: { weight: 2, run: remount },
};
