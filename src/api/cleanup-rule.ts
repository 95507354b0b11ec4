/** Which checkpoints cleanup deletes. */
import { durationInWords } from '../system/quantities.js';

/** At least one of `keep` and `seconds` is given. With both, only what both allow goes. */
export interface Rule {
  keep?: number;
  seconds?: number;
  coversNamed: boolean;
}

/** A place in the order of thinning, which all workspaces share: by stage, and then by time. */
export interface Rank {
  stage: number;
  time: number;
}

/** What a workspace would free by thinning as far as this, beyond its earlier offers. */
export interface Offer extends Rank {
  bytes: number;
}

export function byRank(a: Rank, b: Rank): number {
  return a.stage - b.stage || a.time - b.time;
}

export function ruleInWords(rule: Rule | null): string {
  if (!rule) return 'Cleanup is off: no checkpoint is deleted for its age or their number.';
  const conditions = [
    ...(rule.keep === undefined ? [] : [`not among the newest ${rule.keep}`]),
    ...(rule.seconds === undefined ? [] : [`older than ${durationInWords(rule.seconds)}`]),
  ].join(' and ');
  return rule.coversNamed
    ? `Checkpoints that are ${conditions} are deleted, named ones too.`
    : `Automatic and safety checkpoints that are ${conditions} are deleted; named ones stay.`;
}
