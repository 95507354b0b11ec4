/** The scenarios of rollbacks and caches, once more on the `fuse-native` driver. */
import { beforeEach, describe, vi } from 'vitest';
import { fuseNativeScenarioLimits } from '../fs/fuse-native-limits.js';
import { needsLongRun, Sandbox } from '../support/index.js';

const { mount } = Sandbox.prototype;
vi.spyOn(Sandbox.prototype, 'mount').mockImplementation(function (this: Sandbox, ...flags) {
  return mount.call(this, '--driver', 'fuse-native', ...flags);
});

beforeEach(needsLongRun);
beforeEach(({ task, skip }) =>
  skip(task.name in fuseNativeScenarioLimits, `fuse-native: ${fuseNativeScenarioLimits[task.name]}`),
);

describe('caches', async () => void (await import('../scenarios/caches.test.js')));
describe('running programs', async () => void (await import('../scenarios/running-programs.test.js')));
describe('the control directory', async () => void (await import('../scenarios/control-directory.test.js')));
