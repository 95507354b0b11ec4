/** Works out what a revert, an undo, a redo or a merge would do. All are one three-way merge, with other sides. */
import {
  type Application,
  type Checkpoint,
  type Epoch,
  isDirectory,
  isFile,
  type Reader,
  type SessionNumber,
  type Time,
  type View,
} from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import type { Live } from '../../vfs/live.js';
import { Classifier } from '../classes.js';
import type { PathChange } from '../diff/diff.js';
import { isPartial } from '../moments/resolve.js';
import type { Step } from '../steps.js';
import { type GitTakeBack, takeBackGit } from '../vcs/take-back.js';
import type { Choices } from './choices.js';
import { Draft } from './draft.js';
import { authorOf, type Hop, joined } from './hops.js';
import { type Left, writtenByOthers } from './left.js';
import { decide, type Outcomes } from './outcomes.js';
import type { VcsRule } from './repositories.js';
import { Tracks } from './tracks.js';

export interface ApplyFlags {
  preview?: boolean;
  force?: boolean;
  markers?: boolean;
  choices?: Choices;
  /** The stamp of a preview, which must still hold. */
  expect?: string;
}

/** Where and how a command works. */
export interface ApplyContext {
  command: 'revert' | 'undo' | 'redo' | 'merge';
  live: Live;
  /** The path of its mount. */
  root: string;
  reader: Reader;
  flags: ApplyFlags;
  /** Throws if a rule forbids these changes. */
  permit?: (changes: PathChange[]) => void;
}

/** One thing to take back. */
export interface Action {
  hops: Hop[];
  /** Whose changes they are, if a session's. */
  session: SessionNumber;
  vcs: VcsRule;
  /** Set if the files become the target's whoever changed them, so that nothing is merged. */
  overwrites?: true;
  /** Set if what the session writes while the command is at work belongs to it too. */
  isOpenEnded?: boolean;
  /** The checkpoint that the changes were made after. */
  target?: Checkpoint;
  /** The state that the wanted versions come from. */
  source: Epoch;
  /** What conflict markers call those versions, if not by the command. */
  label?: string;
  step?: Step;
  /** Set if what these hops did to git's refs and index goes back too. */
  git?: Hop[];
  /**
   * What is recorded besides the edit, given the epoch of the checkpoint that holds the present. `takesLate` says that
   * writes which came after the evaluation go back too. `kept` are the paths that stay.
   */
  record(previous: Epoch, takesLate: boolean, kept: ByteString[]): Omit<Application, 'save' | 'session'>;
}

export interface Evaluation extends Outcomes {
  /** In the order in which they are carried out. */
  actions: Action[];
  present: View;
  /** The source files that others wrote during the turn. */
  left: Left[];
  /** Where an undo goes back to a checkpoint: the last step, which it could take back alone instead. */
  lastStep?: Step;
  /** No ignored file may get a later mtime. */
  notAfter: Time | undefined;
}

const LABELS = { revert: 'reverted', undo: 'undone', redo: 'redone', merge: 'fork' };

/** A fork built its outputs without the origin's edits, so they must not look newer than those. */
function beforeOthersEdits(tracks: Tracks, classes: Classifier): Time | undefined {
  let earliest = Infinity;
  for (const { current, revisions } of tracks.changed) {
    const counts = current && isFile(current.inode) && revisions.at(-1)!.author === 'other';
    if (counts && classes.classify(current.path, false).kind === 'source')
      earliest = Math.min(earliest, current.inode.mtime[0]);
  }
  return earliest < Infinity ? [earliest - 1, 0] : undefined;
}

/** `end` is the state that the actions are to be carried out on. */
export async function evaluate(
  { command, reader, root, flags }: ApplyContext,
  actions: Action[],
  end: Epoch,
): Promise<Evaluation> {
  const hops = actions.toReversed().flatMap(({ hops }, action) => hops.map((hop) => ({ ...hop, action })));
  const [present, source] = [reader.view(end), reader.view(actions.at(-1)!.source)];
  const classes = new Classifier([present, source], root);
  const tracks = await Tracks.along(reader, classes, joined(hops, end));
  const theirs = actions.at(-1)!.label ?? LABELS[command];
  const markers = flags.markers ? { ours: 'current', theirs } : undefined;
  const outcomes = await decide(
    new Draft(tracks, present, classes),
    actions.at(-1)!.vcs,
    markers,
    flags.choices,
  );
  // An ignored directory that has lost some of its files must not come back in part.
  if (isPartial(reader, source.epoch))
    outcomes.all = outcomes.all.filter(
      ({ class: found, path, live, wanted }) =>
        found.kind !== 'ignored' ||
        (found.root === path && [live, wanted].every((side) => !side || !isDirectory(side.inode))),
    );
  const bringsOutputs =
    command === 'merge' && outcomes.all.some((outcome) => outcome.class.kind === 'ignored');
  return {
    ...outcomes,
    actions,
    present,
    left: await writtenByOthers(tracks, classes, present, source),
    notAfter: bringsOutputs ? beforeOthersEdits(tracks, classes) : undefined,
  };
}

/** What these hops did to git, and the writes that take it back in `live`. */
export function gitChangesOf(
  { reader, flags }: ApplyContext,
  hops: Hop[],
  roots: ByteString[],
  live: View,
): GitTakeBack {
  const stretches = hops.map((hop) => {
    const [before, after] = [reader.view(hop.from), reader.view(hop.to)];
    const authorOfPath = (path: ByteString): ReturnType<typeof authorOf> => {
      const ino = after.resolve(path) ?? before.resolve(path);
      return ino === undefined ? 'other' : authorOf(hop, ino);
    };
    return { before, after, authorOf: authorOfPath };
  });
  return takeBackGit(stretches, live, roots, flags.force === true || flags.preview === true);
}
