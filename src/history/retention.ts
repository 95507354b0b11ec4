/** Which checkpoints a policy removes. Nothing here changes the store. */
import type { Rule } from '../api/cleanup-rule.js';
import type { Checkpoint, Epoch, Store } from '../store/index.js';
import { lineOf } from './refs.js';

function isSafety({ kind }: Checkpoint): boolean {
  return kind === 'safety';
}

/** The epochs whose checkpoints no policy removes, besides pins. */
export function anchorsOf(store: Store): Set<Epoch | undefined> {
  const all = store.checkpoints.all();
  return new Set(
    store.branches.all().flatMap(({ id, head, fork }) => [
      all.findLast(({ branch }) => branch === id)?.epoch,
      all.findLast((checkpoint) => checkpoint.branch === id && !isSafety(checkpoint))?.epoch,
      // After a rollback, `latest` is not the newest.
      lineOf(store, head).next().value?.epoch,
      fork?.base,
    ]),
  );
}

/** Those older than the `keep`th that is no safety checkpoint, and the safety ones after the `keep`th. */
function beyondCount(unpinned: Checkpoint[], keep: number): Checkpoint[] {
  let [counted, safety] = [0, 0];
  const goes = (checkpoint: Checkpoint): boolean =>
    isSafety(checkpoint) ? counted >= keep || ++safety > keep : ++counted > keep;
  return unpinned.toReversed().filter(goes).reverse();
}

/** Takes one branch's checkpoints, oldest first, and gives those that go in the same order. */
export function expired(
  checkpoints: Checkpoint[],
  { keep, seconds, coversNamed }: Rule,
  anchors: Set<Epoch | undefined>,
  now: number,
): Checkpoint[] {
  const unpinned = checkpoints.filter(({ pinned }) => !pinned);
  return (keep === undefined ? unpinned : beyondCount(unpinned, keep)).filter(
    ({ epoch, kind, createdAt }) =>
      !anchors.has(epoch) &&
      (coversNamed || kind !== 'named') &&
      (seconds === undefined || now - createdAt >= seconds * 1000),
  );
}

/** Those that may go at the size limit, in the order given. */
export function expendable(checkpoints: Checkpoint[], anchors: Set<Epoch | undefined>): Checkpoint[] {
  return checkpoints.filter(({ epoch, kind, pinned }) => !pinned && kind !== 'named' && !anchors.has(epoch));
}
