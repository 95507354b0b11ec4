import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { projectRoot } from './paths.js';
import type { Sandbox } from './sandbox.js';

/** The sandbox's workspace through the built SDK, open until the running test ends. */
export async function openWorkspace(box: Sandbox) {
  vi.stubEnv('EPOCHFS_HOME', box.home);
  const { Workspace } = await import(join(projectRoot, 'dist/index.js'));
  const workspace = await Workspace.open(box.dir);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await workspace.close();
  });
  return workspace;
}
