/** The package's entry: the SDK, whose `Workspace` has the handoff methods here. */
export type {
  Claim,
  Claims,
  GitState,
  Handoff,
  HandoffSummary,
  Integrity,
  Listing,
  Observations,
  TestRun,
} from './api/results/handoff.js';
export * from './sdk/index.js';
export type * from './sdk/handoff/types.js';
export { Workspace } from './sdk/handoff/workspace.js';
