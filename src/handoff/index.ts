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
} from '../protocol/handoff.js';
export * from '../sdk/index.js';
export type * from './types.js';
export { Workspace } from './workspace.js';
