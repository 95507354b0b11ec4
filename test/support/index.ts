/**
 * What tests are built from. Starting a server costs as much as ten commands or a thousand SDK calls, so
 * take the first of these that the test can live with:
 *
 * - `sharedMount()`, or `sharedFixture()` with the SDK: one mount for the file, emptied for each test.
 * - `sharedServer()`: one server for the file, and a new mount with no checkpoints for each test.
 * - `mounted()` or `scratch()`: all new, for a test that kills, restarts or damages something.
 *
 * Test edge cases through the SDK, and what a command prints with one `transcript`. Wait with `Job.printed`
 * or `until`, not for a time. Give a large size or a number of rounds by `count`. Skip only with a reason.
 */
export { Fixture, openFixture, pathsOf, REPOSITORY, sharedFixture } from './fixture.js';
export { Job, killIfAlive, type Result } from './job.js';
export { isRoot, mountsUnder, projectRoot } from './paths.js';
export { isRunning, notedPid } from './processes.js';
export { announce, Random, seed } from './random.js';
export { mounted, Sandbox, scratch, type RunOptions, type Tree, type TreeDetail } from './sandbox.js';
export { openWorkspace, workspaceOf } from './sdk.js';
export { sharedMount, sharedServer } from './shared.js';
export { count, isLong, NO_TIME_LIMIT } from './sizes.js';
export { longTest, needsLongRun, needsRoot } from './skips.js';
export { atTerminal, transcript } from './transcript.js';
export { asUser, DROP_INHERITED_MOUNTS, NOBODY, ordinaryUser } from './users.js';
export { until } from './wait.js';
