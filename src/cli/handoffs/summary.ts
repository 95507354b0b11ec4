import type { HandoffSummary } from '../../api/results/index.js';
import { brief, plain } from '../terminal.js';

export const NO_HANDOFFS = 'No handoffs yet. Make one with `epochfs save`.';

/** One line for `list` and `log`. All that follows the marker is the agent's word. */
export function handoffSummary({ label, reported: { agent, status, goal } }: HandoffSummary): string {
  const claims = [agent, status, ...(goal === null ? [] : [goal])].map(brief).join(', ');
  return `handoff${label === null ? '' : ` ${plain(label)}`}; agent-reported: ${claims}`;
}
