import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import type * as Sdk from '../../src/index.js';
import { projectRoot } from './paths.js';
import type { Sandbox } from './sandbox.js';

/** The sandbox's workspace through the built SDK, registered if it is new. The caller closes it. */
export async function workspaceOf(box: Sandbox): Promise<Sdk.Workspace> {
  const { Workspace }: typeof Sdk = await import(join(projectRoot, 'dist/index.js'));
  return Workspace.create(box.dir, { home: box.home });
}

/** The same until the running test ends. Meanwhile this process has the sandbox's `EPOCHFS_HOME` too. */
export async function openWorkspace(box: Sandbox): Promise<Sdk.Workspace> {
  vi.stubEnv('EPOCHFS_HOME', box.home);
  const workspace = await workspaceOf(box);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await workspace.close();
  });
  return workspace;
}
