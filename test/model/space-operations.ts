import { expect } from 'vitest';
import { hasFork } from './fork-operations.js';
import { unlessKilled } from './real-workspace.js';
import { isDirectory, nameOf, parentOf, type Tree } from './tree.js';
import type { Operation, World } from './world.js';

async function gc({ real, random }: World): Promise<void> {
  const exhaustive = random.oneIn(4);
  real.note('gc', exhaustive);
  expect((await real.workspace.gc({ exhaustive })).warnings).toEqual([]);
}

/** The steps that follow run beside it, and may kill it. */
async function gcMeanwhile(world: World): Promise<void> {
  await world.real.collecting;
  world.real.collecting = unlessKilled(gc(world));
  world.real.collecting.catch(() => {}); // Reported where it is awaited.
}

/** The entries that a path names in any of the trees, as `directory/name/node`. */
function entriesAt(trees: Tree[], path: string): Set<string> {
  const having = trees.filter((tree) => tree.find(path));
  return new Set(
    having.map((tree) => `${tree.find(parentOf(path))!.id}/${nameOf(path)}/${tree.find(path)!.id}`),
  );
}

/** An entry goes from every tree that has it, wherever its directory is there. Directories are left to other tests. */
async function purge(world: World): Promise<void> {
  const { real, model, random } = world;
  const trees = [model.live, ...model.checkpoints.values()];
  const [path] = random.pick(random.pick(trees).walk());
  if (trees.some((tree) => tree.find(path) && isDirectory(tree.find(path)!))) return;
  real.note('purge', path);
  if (/[^ -~]/.test(path)) return; // The SDK takes paths as text.
  const entries = entriesAt(trees, path);
  try {
    await real.workspace.purge(path.slice(2));
  } catch (error) {
    // A moment may have a directory here that has moved. Then purge refuses, and later checks find nothing changed.
    if (/has also been at/.test(error.message) && model.directoryPaths.has(path)) return;
    throw error;
  }
  for (const handle of model.handles.keys()) model.nodeAt(handle);
  for (const tree of trees) {
    for (const [, directory] of tree.walk()) {
      for (const [name, id] of directory.entries) {
        if (!entries.has(`${directory.id}/${name}/${id}`)) continue;
        directory.entries.delete(name);
        if (tree === model.live) directory.mtime = undefined;
      }
    }
  }
}

export const spaceOperations: Record<string, Operation> = {
  gc: { weight: 4, run: gc },
  gcMeanwhile: { weight: 5, run: gcMeanwhile },
  purge: { weight: 2, needs: (model) => !hasFork(model), run: purge },
};
