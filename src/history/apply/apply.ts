/** The primitive under revert, undo, redo and merge: chosen changes, applied to the live tree in one journal record. */
import {
  type Application,
  type Checkpoint,
  type Epoch,
  isDirectory,
  type Reader,
  sameTime,
} from '../../store/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import type { Live } from '../../vfs/live.js';
import { freeze, safeguard } from '../checkpoint.js';
import { pathOf } from '../diff/diff.js';
import type { Selection } from '../diff/selection.js';
import { Plan } from './plan.js';
import { settle } from './settle.js';
import { previewOutdated, stampOf } from './stamp.js';

const ATTEMPTS = 3;
const NAMED_CONFLICTS = 20;

export interface ApplyFlags {
  preview?: boolean;
  force?: boolean;
  /** The stamp of a preview, which must still hold. */
  expect?: string;
}

/** What a command has chosen to do to a live tree in a given state. */
export interface Choice {
  selection: Selection;
  /** The checkpoint that the tree goes to, if it is one. */
  target?: Checkpoint;
  /** What is recorded besides the edit, given the epoch of the checkpoint that holds the present. */
  record(previous: Epoch): Omit<Application, 'save'>;
  /** Whether there is something to record even with no change to make. */
  always?: boolean;
}

export interface Applied {
  selection: Selection;
  target?: Checkpoint;
  conflicts: ByteString[];
  /** The checkpoint that was taken of unsaved work. */
  saved?: Checkpoint;
}

function conflictError(paths: ByteString[]): EpochfsError {
  const more = paths.length > NAMED_CONFLICTS ? ` and ${paths.length - NAMED_CONFLICTS} more` : '';
  return new EpochfsError(
    'CONFLICT',
    `conflict, so nothing was changed: someone else also changed ${paths.slice(0, NAMED_CONFLICTS).map(toText).join(', ')}${more}`,
    'look with --preview; --force overwrites their changes, after saving them in a checkpoint',
  );
}

/** Whether a file that is to be replaced has been written since the choice was made. */
function isOutdated({ head }: Live, { changes }: Selection): boolean {
  return changes.some(
    ({ before }) =>
      before &&
      !isDirectory(before.inode) &&
      !sameTime(head.find(before.ino)?.ctime ?? [0, -1], before.inode.ctime),
  );
}

/**
 * Choosing takes a while, and writers go on meanwhile. So it works on a frozen state, and starts again
 * if they have touched what it chose. A file that never rests is overwritten in the end, after being
 * saved, unless `careful` says that others' changes matter.
 */
export async function applyChoice(
  live: Live,
  reader: Reader,
  command: string,
  careful: boolean,
  { preview, force = false, expect }: ApplyFlags,
  choose: (present: Epoch) => Promise<Choice>,
): Promise<Applied> {
  await settle(live);
  for (let attempt = 1; ; attempt++) {
    const choice = await choose(await freeze(live, reader));
    await live.caches.flushMappedPages();
    if (!preview && isOutdated(live, choice.selection)) {
      if (expect !== undefined) throw previewOutdated();
      if (attempt < ATTEMPTS) continue;
      if (careful && !force)
        throw new EpochfsError(
          'BUSY',
          `the files of this ${command} keep being written`,
          'stop the writer, or add --force',
        );
    }
    const plan = new Plan(live.head, choice.selection, live.store.nextIno());
    const selection = {
      ...choice.selection,
      changes: choice.selection.changes.filter((change) => !plan.spared.has(change)),
    };
    const conflicts = [
      ...new Set([
        ...selection.conflicts.filter((change) => !plan.spared.has(change)).map(pathOf),
        ...plan.obstructed,
      ]),
    ];
    if (expect !== undefined && expect !== stampOf(selection, choice.target)) throw previewOutdated();
    const applied = { selection, target: choice.target, conflicts };
    if (preview || (plan.edit.isEmpty && !choice.always)) return applied;
    if (conflicts.length > 0 && !force) throw conflictError(conflicts);
    return { ...applied, saved: await commit(live, command, choice, plan) };
  }
}

async function commit(
  live: Live,
  command: string,
  choice: Choice,
  { edit }: Plan,
): Promise<Checkpoint | undefined> {
  const { store, branch } = live;
  const message = `Before the ${command}${choice.target ? ` to ${choice.target.name}` : ''}`;
  const { epoch, save } = safeguard(store, branch, `pre-${command}`, message);
  store.branches.apply(branch, edit, { ...choice.record(epoch), save });
  const saved = save && store.checkpoints.at(epoch);
  await Promise.all([settle(live), store.sync()]);
  return saved;
}
