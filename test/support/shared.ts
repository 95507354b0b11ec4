import { afterAll, afterEach, beforeAll, beforeEach } from 'vitest';
import type { MountOptions, Settings, Workspace } from '../../src/index.js';
import { Sandbox } from './sandbox.js';
import { workspaceOf } from './sdk.js';

/**
 * One mount for all the tests of a file or `describe` block, which is quicker than one each. A test finds
 * the tree empty but the history kept, so scripts get unused checkpoint names in `$a` and `$b`.
 */
export function sharedMount(...flags: string[]): () => Sandbox {
  let box: Sandbox;
  let count = 0;
  beforeAll(async () => {
    box = new Sandbox();
    await box.mount(...flags);
  });
  beforeEach(async () => {
    count++;
    Object.assign(box.env, { a: `a${count}`, b: `b${count}` });
    await box.sh('find . "$T" -mindepth 1 -delete');
  });
  afterEach(() => box.killJobs());
  afterAll(() => box.dispose());
  return () => box;
}

/** Leaves a plain, empty directory, and a workspace with no open turns, forks or checkpoints. */
async function reset(box: Sandbox, workspace: Workspace): Promise<void> {
  await workspace.mount({ force: true });
  for (const { id, turnOpen } of await workspace.sessions()) if (turnOpen) await workspace.endTurn(id);
  const { forks } = await workspace.status();
  for (const { path } of forks.reverse()) await box.spawn(['epochfs', 'unmount', path, '--force']).output();
  await box.sh('chmod -R u+rwX . "$T"; chmod 755 .; find . "$T" -mindepth 1 -delete');
  await workspace.unmount({ force: true });
  for (const { name } of await workspace.list()) await workspace.delete(name, { force: true });
}

/**
 * One server for all the tests of a file or `describe` block: an open connection keeps it running between
 * mounts. It gives stand-ins for `scratch` and `mounted`, of which a test may call one, once. Each test finds
 * no files and no checkpoints, but the sessions and settings of earlier tests are still there.
 */
export function sharedServer(settings?: Partial<Settings>) {
  let box: Sandbox;
  let workspace: Workspace;
  beforeAll(async () => {
    box = new Sandbox();
    await box.mount();
    workspace = await workspaceOf(box);
    if (settings) await workspace.configure(settings);
  });
  afterEach(() => box.killJobs());
  afterAll(() => workspace.close().finally(() => box.dispose()));

  async function scratch(): Promise<Sandbox> {
    await reset(box, workspace);
    return box;
  }

  async function mounted(prepare = '', options: MountOptions = {}): Promise<Sandbox> {
    await reset(box, workspace);
    if (prepare) await box.sh(prepare);
    const { checkpoint } = await workspace.mount({ allowOther: false, ...options });
    // A mount first saves what the last test left unsaved.
    for (const { name } of await workspace.list()) if (name !== checkpoint) await workspace.delete(name);
    return box;
  }

  return { scratch, mounted };
}
