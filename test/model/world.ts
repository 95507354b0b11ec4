import type { Random } from '../support/index.js';
import { Chooser, fileOperations, ifPossible } from './file-operations.js';
import type { Call, Model } from './model.js';
import type { RealWorkspace } from './real-workspace.js';

export interface World {
  real: RealWorkspace;
  model: Model;
  random: Random;
}

export interface Operation {
  weight: number;
  /** Whether the model's state allows it. */
  needs?(model: Model): boolean;
  /** Does the same to the workspace and to the model. The caller compares the live tree afterwards. */
  run(world: World): Promise<void>;
}

export const hasCheckpoint = (model: Model) => model.checkpoints.size > 0;
export const someCheckpoint = ({ model, random }: World) => random.pick([...model.checkpoints.keys()]);

export async function perform({ real, model }: World, call: Call): Promise<void> {
  await real.expectCall(call, model.perform(call));
}

export async function fileOperation(world: World, name: string): Promise<void> {
  const calls = ifPossible(() => fileOperations[name].calls(new Chooser(world.model, world.random)));
  for (const call of calls ?? []) await perform(world, call);
}

export async function closeAll(world: World): Promise<void> {
  for (const handle of [...world.model.handles.keys()]) await perform(world, ['close', handle]);
}
