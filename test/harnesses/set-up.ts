import { existsSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join } from 'node:path';
import { mounted, projectRoot, type Sandbox } from '../support/index.js';
import { type ScriptedModel, scriptedModel } from './model.js';

const ON_NODE_24 = ['pi', 'qwen'];

/** Where `install.sh` has put a harness. */
export function harnessDirectory(harness: string): string {
  return join(projectRoot, '.harnesses', harness);
}

/**
 * A mounted sandbox with the harness on its PATH, and a model for it. The sandbox has a home of its own, and none
 * of the caller's environment. `prepare` fills the workspace.
 */
export async function setUp(
  harness: string,
  prepare: string,
): Promise<{ box: Sandbox; model: ScriptedModel }> {
  if (Object.keys(networkInterfaces()).join() !== 'lo')
    throw new Error('a real harness must have no network but loopback; run `make test-harnesses`');
  const bin = join(harnessDirectory(harness), 'node_modules/.bin');
  if (!existsSync(bin)) throw new Error(`${harness} is not installed; run \`make test-harnesses\``);
  const box = await mounted(prepare);
  const node = ON_NODE_24.includes(harness)
    ? join(harnessDirectory('node24'), 'bin')
    : dirname(process.execPath);
  box.env.PATH = [join(box.root, 'bin'), bin, node, '/usr/bin', '/bin'].join(':');
  return { box, model: await scriptedModel() };
}
