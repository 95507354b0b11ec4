/** Works out what a step did to git's refs and index, and the writes that take it back. It changes nothing. */
import type { View } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import type { Write } from './refs/store.js';
import { takeBackIndex } from './take-back/entries.js';
import { Findings } from './take-back/findings.js';
import { takeBackOperations } from './take-back/operations.js';
import { type Place, placesIn, type Stretch } from './take-back/places.js';
import { takeBackRecord } from './take-back/records.js';
import { RefPlan } from './take-back/refs.js';
import { takeBackSettings } from './take-back/settings.js';
import { unlessUnreadable } from './unreadable.js';

export type { Author, Stretch } from './take-back/places.js';

export interface GitTakeBack {
  /** The refs, indexes, settings and operations that the step changed, named for people. */
  changed: string[];
  /** Those of them of which force takes back anything. */
  going: string[];
  conflicts: string[];
  /** Those of the conflicts that force leaves as they are, since going back would break the repository. */
  stuck: string[];
  /**
   * To be made in order, at paths as the live view has them. There are none if there are conflicts, unless it is
   * forced. Null removes a file, or a directory with all that is in it. A file may replace an empty directory.
   */
  writes: Write[];
}

/** `places` share their objects and most refs. */
function takeBackRepository(places: Place[], gitFiles: ByteString[], findings: Findings): void {
  const staying = places.filter((place) => !takeBackRecord(place, gitFiles, findings));
  const refs = new RefPlan(staying, findings);
  for (const place of staying) {
    takeBackIndex(place, findings);
    takeBackSettings(place, findings);
    takeBackOperations(place, refs.movesHead(place), findings);
  }
  refs.write();
}

function takeBackRoot(
  root: ByteString,
  find: () => Place[],
  roots: ByteString[],
  force: boolean,
): GitTakeBack {
  const findings = new Findings(force);
  const isDone = unlessUnreadable(() => {
    const places = find();
    for (const main of places.filter(({ live }) => live.main === live)) {
      const sharing = places.filter(({ live }) => live.common.path === main.live.node.path);
      takeBackRepository(sharing, roots, findings);
    }
    return true;
  });
  return isDone ? findings.result() : Findings.ofUnreadable(root);
}

/**
 * `stretches` are the step's, oldest first, and `roots` the directories of version control that it wrote in.
 * With an undo as the stretch, this redoes it. Objects stay, and so do the refs that only repeat a remote's.
 */
export function takeBackGit(
  stretches: Stretch[],
  live: View,
  roots: ByteString[],
  force: boolean,
): GitTakeBack {
  const results = [...new Set(roots)]
    .sort()
    .map((root) => takeBackRoot(root, () => placesIn(root, stretches, live), roots, force));
  const conflicts = results.flatMap(({ conflicts }) => conflicts);
  return {
    changed: results.flatMap(({ changed }) => changed),
    going: results.flatMap(({ going }) => going),
    conflicts,
    stuck: results.flatMap(({ stuck }) => stuck),
    writes: conflicts.length > 0 && !force ? [] : results.flatMap(({ writes }) => writes),
  };
}
