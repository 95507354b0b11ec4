/** Takes back one hunk of a file's changes, out of whatever the file is now. */
import { type Checkpoint, isFile, NO_SESSION } from '../../store/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { type Applied, carryOut } from './apply.js';
import { settleByLines } from './choices.js';
import type { Outcome } from './draft.js';
import { type Action, type ApplyContext, evaluate } from './evaluate.js';
import { revertAction } from './revert.js';
import { type Run, sameBytes, takeBack } from './three-way.js';
import type { Version } from './tracks.js';

/** As in the header of a unified diff, except that an empty side starts at the line that follows it. */
export interface Hunk {
  oldStart: number;
  oldLines: number;
  newStart: number;
  newLines: number;
}

function linesOf(data: Buffer): string[] {
  return data.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** `after`, with the hunk's lines as `before` has them. */
export function withoutHunk(before: Buffer, after: Buffer, hunk: Hunk): Buffer {
  const [old, fresh] = [linesOf(before), linesOf(after)];
  const [oldEnd, newEnd] = [hunk.oldStart - 1 + hunk.oldLines, hunk.newStart - 1 + hunk.newLines];
  if (oldEnd > old.length || newEnd > fresh.length)
    throw new EpochfsError('INVALID_ARGUMENT', 'the hunk goes past the end of the file', 'check its lines');
  const parts = [
    fresh.slice(0, hunk.newStart - 1),
    old.slice(hunk.oldStart - 1, oldEnd),
    fresh.slice(newEnd),
  ];
  return Buffer.from(parts.flat().join(''), 'latin1');
}

/** The file keeps its place and its attributes. */
async function narrow(outcome: Outcome, shown: Buffer, wanted: Buffer, context: ApplyContext): Promise<void> {
  const [live, { choices }] = [outcome.live!, context.flags];
  const holding = (data: Buffer): Version => ({ ...live, inode: { ...live.inode, size: data.length }, data });
  const runs: Run[] = [{ before: holding(wanted), after: holding(shown), isShared: false, keepsPlace: true }];
  const { version, conflict } = await takeBack(runs, live, { markers: undefined, countsMtime: false });
  Object.assign(outcome, { wanted: version, conflict });
  if (conflict && choices) await settleByLines(outcome, runs, choices);
  outcome.differs = outcome.contentDiffers = !(await sameBytes(live, outcome.wanted!));
}

/** Makes the change from `shown` to `wanted` in the live file, which had other lines at `target`. */
export function undoHunk(
  context: ApplyContext,
  target: Checkpoint,
  path: ByteString,
  [shown, wanted]: [Buffer, Buffer],
): Promise<Applied> {
  const { reader } = context;
  return carryOut(context, async (present) => {
    const view = reader.view(present);
    const ino = view.resolve(path);
    if (ino === undefined || !isFile(view.inode(ino)))
      throw new EpochfsError('PATH_NOT_FOUND', `${toText(path)} is not a file now`, 'revert the whole file');
    const scope = { session: NO_SESSION, paths: [path] };
    const action: Action = {
      ...(await revertAction(reader, target, present, scope, false)),
      overwrites: undefined,
      isOpenEnded: false,
      // The file goes to a version that no checkpoint has.
      record: (previous) => ({ undone: [{ state: previous, target: previous, scope }] }),
    };
    const evaluation = await evaluate(context, [action], present);
    const outcome = evaluation.all.find(({ live }) => live?.path === path);
    if (outcome) await narrow(outcome, shown, wanted, context);
    return {
      ...evaluation,
      all: outcome?.differs ? [outcome] : [],
      overlapping: outcome?.overlaps ? [outcome] : [],
    };
  });
}
