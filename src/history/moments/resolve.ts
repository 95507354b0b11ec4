/** Which moment a time means, and how a moment stands in for a checkpoint. */
import type { Branch, Checkpoint, Epoch, Moment, Store } from '../../store/index.js';
import { EpochfsError } from '../../system/errors.js';
import { type Asked, localTime, parseTime } from './times.js';

type History = Pick<Store, 'moments' | 'checkpoints'>;

/** What the machine's clock said. */
export function timeOf({ time, skew }: Moment): number {
  return time - skew;
}

/** The checkpoint that a moment has become, or else one that stands for it, which the store does not have. */
export function asCheckpoint({ checkpoints }: History, moment: Moment): Checkpoint {
  const [{ epoch, branch }, createdAt] = [moment, timeOf(moment)];
  const name = `@${new Date(createdAt).toISOString()}`;
  return (
    checkpoints.at(epoch) ?? { name, epoch, branch, slot: 0, kind: 'automatic', pinned: false, createdAt }
  );
}

export function isUnnamed({ slot }: Checkpoint): boolean {
  return slot === 0;
}

export function isPartial({ moments }: Pick<History, 'moments'>, epoch: Epoch): boolean {
  return moments.at(epoch)?.partial === true;
}

/** For what needs the whole tree. */
export function requireWhole(store: History, { epoch, name }: Checkpoint): void {
  if (!isPartial(store, epoch)) return;
  throw new EpochfsError(
    'CHECKPOINT_NOT_FOUND',
    `the moment ${name} has only its source files left, since the rest did not fit the moments' budget`,
    `\`epochfs revert ${name}\` brings those back`,
  );
}

/** After the clock has been set back, it says some times twice. The later one is meant. */
function momentFor(moments: readonly Moment[], asked: Asked, now: number): Moment | undefined {
  if ('ago' in asked) return moments.findLast(({ time }) => time <= now - asked.ago);
  const lastedUntilThen = ({ time, skew }: Moment, at: number): boolean =>
    time <= asked.at + skew && asked.at + skew < (moments[at + 1]?.time ?? now + 1);
  return moments.findLast(lastedUntilThen) ?? moments.findLast((moment) => timeOf(moment) <= asked.at);
}

/** The state that a branch was in at a time. Changes that have yet to be sealed are not seen. */
export function momentAt({ moments }: History, branch: Branch, ref: string): Moment {
  const all = moments.on(branch);
  const found = momentFor(all, parseTime(ref, Date.now()), moments.now().time);
  if (found) return found;
  const earliest = all[0] && timeOf(all[0]);
  throw new EpochfsError(
    'CHECKPOINT_NOT_FOUND',
    earliest === undefined
      ? `no moment is kept, so ${ref} means nothing`
      : `${ref} is older than what is kept: the earliest moment is ${localTime(earliest)} (@${new Date(earliest).toISOString()})`,
    earliest === undefined
      ? '`epochfs config` shows whether moments are on'
      : '`epochfs list` shows the checkpoints, which may be older',
  );
}
