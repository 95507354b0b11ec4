import { expect } from 'vitest';
import { identify, observe, partsOf } from './applied.js';
import { expectLive, withoutLinks } from './checks.js';
import { fileOperations } from './file-operations.js';
import type { Model } from './model.js';
import type { RealWorkspace } from './real-workspace.js';
import { type Description, isBelow, isDirectory, type Tree } from './tree.js';
import { arrive } from './undo-operations.js';
import { fileOperation, type Operation, perform, someCheckpoint, type World } from './world.js';

interface Fork {
  real: RealWorkspace;
  model: Model;
  base: Tree;
}

/** A workspace has one at a time. */
const forks = new WeakMap<Model, Fork>();
export const hasFork = (model: Model) => forks.has(model);

async function edit(world: World, most: number): Promise<void> {
  for (let edits = world.random.below(most + 1); edits > 0; edits--)
    await fileOperation(world, world.random.weighted(fileOperations));
}

async function workInFork(world: World): Promise<void> {
  const fork = forks.get(world.model)!;
  world.real.note('in the fork');
  await edit({ ...fork, random: world.random }, 8);
  await expectLive(fork.real, fork.model, world.random.oneIn(2));
  world.real.note('in the workspace');
}

/** Most forks that live long end in a conflict, so some are merged at once. */
async function fork(world: World): Promise<void> {
  const { real, model, random } = world;
  const from = model.checkpoints.size > 0 && random.oneIn(3) ? someCheckpoint(world) : 'live';
  real.note('fork', from);
  const forked = await real.fork(from);
  const base = (await real.workspace.status()).forks[0].base!;
  if (!model.checkpoints.has(base)) model.checkpoint(base);
  const tree = model.checkpoints.get(base)!;
  expect(tree.describe()).toEqual((model.checkpoints.get(from) ?? model.live).describe());
  forks.set(model, { real: forked, model: model.forkFrom(base), base: tree });
  await workInFork(world);
  await edit(world, 4);
  if (random.oneIn(2)) await merge(world);
}

/** The mode, the content and the xattrs of a file, each from the side that changed it. Undefined if both changed one. */
function combined(...texts: string[]): string | undefined {
  if (!texts[1] || !texts[2]) return undefined;
  const [base, ours, theirs] = texts.map((text) => partsOf(text));
  // Of a file that both sides made with the same content, the origin's stays.
  if (!base) return ours[1] === theirs[1] ? texts[1] : undefined;
  if (base.some((part, at) => new Set([part, ours[at], theirs[at]]).size === 3)) return undefined;
  return base.map((part, at) => (theirs[at] === part ? ours[at] : theirs[at])).join(' ');
}

/** Each path as the side that changed it has it. A directory stays for as long as something is in it. */
function threeWay(base: Description, ours: Description, theirs: Description): Description {
  const paths = Object.keys({ ...ours, ...theirs });
  const pick = (path: string) =>
    combined(base[path], ours[path], theirs[path]) ??
    (theirs[path] === base[path] ? ours[path] : theirs[path]);
  const kept = paths.filter(pick);
  const all = paths.filter((path) => pick(path) || kept.some((other) => isBelow(other, path)));
  return Object.fromEntries(all.map((path) => [path, pick(path) ?? ours[path] ?? theirs[path]]));
}

/** Changes follow a directory or a file that has moved, which a merge of paths cannot describe. */
function movesWhatChanged(base: Tree, side: Tree, other: Tree): boolean {
  const [places, before, after] = [base.walk(), withoutLinks(base), withoutLinks(other)];
  const isChanged = (place: string) => (after[place] ?? before[place]) !== before[place];
  return side
    .walk()
    .some(([path, node]) =>
      places.some(
        ([place, { id }]) => id === node.id && place !== path && (isDirectory(node) || isChanged(place)),
      ),
    );
}

async function undoAndRedo(world: World, before: Description): Promise<void> {
  const { real, model } = world;
  const merged = withoutLinks(model.live);
  real.note('undo and redo the merge');
  await arrive(world, () => real.workspace.undo());
  expect(withoutLinks(model.live), 'after the undo of a merge').toEqual(before);
  await arrive(world, () => real.workspace.redo());
  expect(withoutLinks(model.live), 'after the redo of a merge').toEqual(merged);
}

async function merge(world: World): Promise<void> {
  const { real, model, random } = world;
  const fork = forks.get(model)!;
  const sides = [await identify(world, model.live), await identify(fork, fork.model.live)];
  const [base, ours, theirs] = [fork.base, ...sides].map(withoutLinks);
  const force = random.oneIn(3);
  real.note('merge', force);
  const result = await fork.real.workspace
    .merge({ force })
    .catch((error) => (error.code === 'CONFLICT' ? undefined : Promise.reject(error)));
  const hasMoves = sides.some((side, at) => movesWhatChanged(fork.base, side, sides[1 - at]));
  if (result) {
    if (result.saved) model.checkpoint(result.saved);
    model.become(await observe(world, [fork.model.live], true));
    model.hasMerged = true;
    // Force may have given a file its new content, and then its name to another.
    for (const handle of result.conflicts.length > 0 ? [...model.handles.keys()] : [])
      if (!model.live.nodes.has(model.nodeAt(handle).id)) await perform(world, ['close', handle]);
  } else {
    if (!hasMoves) for (const side of [ours, theirs]) expect(side, 'a side of a conflict').not.toEqual(base);
    await expectLive(real, model, false);
  }
  // New attributes are no reason to keep a directory that the other side has removed or replaced. Nor does a removal
  // clash with a directory in the file's place.
  const isMoot = (path: string) => {
    const [was, ...now] = [fork.base, ...sides].map(
      (tree) => tree.find(path) && isDirectory(tree.find(path)!),
    );
    if (new Set([base[path], ours[path], theirs[path]]).size < 3) return false;
    return was ? now[0] !== now[1] : now.includes(true) && now.includes(undefined);
  };
  if (result?.conflicts.length === 0 && !hasMoves && !Object.keys(base).some(isMoot)) {
    const merged = threeWay(base, ours, theirs);
    const isSpared = (path: string) => !theirs[path] && merged[path] === ours[path];
    const clashes = Object.keys({ ...ours, ...theirs }).filter(
      (path) =>
        new Set([base[path], ours[path], theirs[path]]).size === 3 &&
        !isSpared(path) &&
        !combined(base[path], ours[path], theirs[path]),
    );
    const sidesOf = (path: string) => [path, base[path], ours[path], theirs[path]];
    expect(clashes.map(sidesOf), 'conflicts that were not named').toEqual([]);
    expect(withoutLinks(model.live), 'after a merge').toEqual(merged);
  }
  if (result?.changes.length && random.oneIn(2)) await undoAndRedo(world, ours);
  await expectLive(fork.real, fork.model, false);
  model.receive(await fork.real.closeFork(), fork.model);
  forks.delete(model);
}

export const forkOperations: Record<string, Operation> = {
  fork: { weight: 3, needs: (model) => !hasFork(model), run: fork },
  workInFork: { weight: 6, needs: hasFork, run: workInFork },
  merge: { weight: 3, needs: hasFork, run: merge },
};
