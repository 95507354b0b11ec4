import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import type { ApplyResult } from '../../src/index.js';
import { identify, observe } from './applied.js';
import { withoutLinks } from './checks.js';
import { hasCheckpoint, type Operation, someCheckpoint, type World } from './world.js';

/** Runs a command that must leave every path as its target has it. */
export async function arrive(world: World, command: () => Promise<ApplyResult>): Promise<ApplyResult> {
  const { model } = world;
  await identify(world, model.live);
  const result = await command();
  if (result.saved) model.checkpoint(result.saved);
  const name = result.target!;
  const target = await identify(world, model.checkpoints.get(name)!, `./.epochfs/checkpoints/${name}`);
  const tree = await observe(world, [target]);
  expect(withoutLinks(tree), `after going to ${name}`).toEqual(withoutLinks(target));
  model.become(tree, result.changes.length > 0 ? name : undefined);
  return result;
}

async function revert(world: World): Promise<boolean> {
  const name = someCheckpoint(world);
  world.real.note('revert', name);
  const { target, changes } = await arrive(world, () => world.real.workspace.revert(name));
  expect(target).toBe(name);
  return changes.length > 0;
}

/**
 * Directories that are alike and have changed places differ for undo, and not for the model. A merge is a step, and
 * its undo is tried where the merge is.
 */
async function undo(world: World): Promise<boolean> {
  const { real, model } = world;
  if (model.hasMerged) return false;
  const [line, now] = [model.line, withoutLinks(model.live)];
  const nearest = line.find((name) => !isDeepStrictEqual(withoutLinks(model.checkpoints.get(name)!), now));
  real.note('undo');
  const result = await arrive(world, () => real.workspace.undo()).catch((error) =>
    error.code === 'NOTHING_TO_DO' ? undefined : Promise.reject(error),
  );
  if (result && result.target !== nearest && isDeepStrictEqual(withoutLinks(model.live), now))
    expect(result.changes.filter(({ kind }) => kind === 'renamed')).not.toEqual([]);
  else expect(result?.target, `the first of ${line} that differs`).toBe(nearest);
  return result !== undefined;
}

/** Goes back a few times, and must then come forward through the same states. */
async function redo(world: World): Promise<void> {
  const { real, model, random } = world;
  const states = [];
  for (let steps = 1 + random.below(3); steps > 0; steps--) {
    const state = withoutLinks(model.live);
    if (await random.pick([undo, revert])(world)) states.push(state);
  }
  if (random.oneIn(20)) await real.killServer();
  for (const state of states.reverse()) {
    real.note('redo');
    await arrive(world, () => real.workspace.redo());
    expect(withoutLinks(model.live), 'after a redo').toEqual(state);
  }
}

export const undoOperations: Record<string, Operation> = {
  revert: { weight: 5, needs: hasCheckpoint, run: async (world) => void (await revert(world)) },
  undo: { weight: 5, run: async (world) => void (await undo(world)) },
  redo: { weight: 3, needs: hasCheckpoint, run: redo },
};
