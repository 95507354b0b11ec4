/** Chooses what an undo takes back: the last step, or what has changed since a person's checkpoint. */
import {
  type Checkpoint,
  type Epoch,
  isDirectory,
  NO_EPOCH,
  NO_SESSION,
  type Reader,
  type SessionNumber,
} from '../../store/index.js';
import { EpochfsError } from '../../system/errors.js';
import { shellQuote } from '../../system/shell.js';
import { isScheduled } from '../checkpoint.js';
import { isJump, Lineage } from '../lineage.js';
import { Ancestry } from '../merge-base.js';
import {
  endOf,
  holdsEarlierTurns,
  isStepUndone,
  lacksTurns,
  type Merge,
  type Step,
  stepsOn,
  type Turn,
} from '../steps.js';
import { type Applied, carryOut } from './apply.js';
import type { Outcome } from './draft.js';
import { type Action, type ApplyContext, evaluate, type Evaluation, gitChangesOf } from './evaluate.js';
import { isGit } from './git-modes.js';
import { hasOwn, type Hop, hopAlong } from './hops.js';
import { onlyOf, revertAction } from './revert.js';
import { carryOutEach } from './several.js';

export interface UndoRequest {
  count: number;
  session: SessionNumber;
  turn?: number;
  git?: boolean;
}

export function tooFew(
  command: string,
  available: number,
  why = '',
  hint = '`epochfs log` shows every checkpoint, and `epochfs revert` goes back to one',
): EpochfsError {
  const message =
    available === 0
      ? `nothing to ${command}${why}`
      : `there ${available === 1 ? 'is only 1 step' : `are only ${available} steps`} to ${command}`;
  return new EpochfsError('NOTHING_TO_DO', message, hint);
}

function mergeAction(step: Merge): Action {
  const { span, start } = step;
  return {
    hops: [{ from: span.from, to: span.to, authors: 'own' }],
    session: NO_SESSION,
    vcs: 'stays',
    target: start,
    source: span.from,
    step,
    record: (previous) => ({
      takenBack: { epoch: start.epoch, session: NO_SESSION, reverses: span.to },
      undone: [{ state: previous, target: start.epoch, scope: { session: NO_SESSION, paths: null } }],
    }),
  };
}

function isUnnumbered(step: Step): boolean {
  return step.kind === 'turn' && step.number === undefined;
}

function isPersons(checkpoint: Checkpoint): boolean {
  return !checkpoint.session && checkpoint.kind !== 'safety' && !isScheduled(checkpoint);
}

/** A directory that holds what must stay, such as a `.git`, is never removed, and so is no difference. */
function isDifference({ differs, live, wanted }: Outcome): boolean {
  return differs && (wanted !== undefined || !isDirectory(live!.inode) || live!.inode.size === 0);
}

/** Finds, one after another, what undo would take back. */
class Chooser {
  readonly #reader: Reader;
  readonly #lineage: Lineage;
  readonly #steps: Step[];
  /** The state that the undos so far have gone back to as a whole. */
  #end: Epoch;
  /** The oldest state that is known not to differ from that. */
  #same: Epoch;

  constructor(
    private readonly context: ApplyContext,
    private readonly request: UndoRequest,
    present: Epoch,
  ) {
    this.#reader = context.reader;
    this.#lineage = new Lineage(context.reader, present);
    this.#steps = stepsOn(context.reader, this.#lineage, request.session);
    this.#end = this.#same = present;
  }

  async first(count: number): Promise<Evaluation> {
    const found: Evaluation[] = [];
    for await (const one of this.request.turn === undefined ? this.#inOrder() : [await this.#named()])
      if (found.push(one) === count) break;
    const elsewhere = found.length === 0 && this.#steps.every(isUnnumbered) && this.#onAnotherLine();
    if (elsewhere) throw tooFew('undo', 0, `: ${elsewhere.cause}`, elsewhere.fix);
    if (found.length < count)
      throw tooFew(
        'undo',
        found.length,
        this.#floor() ? ': no turn or merge is left that changed anything' : '',
      );
    const lastStep = found[0]!.actions[0]!.step ? undefined : await this.#lastStep();
    if (count === 1) return { ...found[0]!, lastStep };
    const all = await evaluate(
      this.context,
      found.flatMap(({ actions }) => actions),
      this.#lineage.head,
    );
    return {
      ...all,
      lastStep,
      repositories: [...new Set(found.flatMap(({ repositories }) => repositories))],
      gitModes: found.flatMap(({ gitModes }) => gitModes),
    };
  }

  /** The latest that is not undone, and in which something was written. */
  async #lastStep(): Promise<Step | undefined> {
    for (const step of this.#steps.filter((one) => !isStepUndone(this.#lineage, one))) {
      if (step.kind === 'merge') return step;
      const until = endOf(this.#reader, this.#lineage, this.#steps, step);
      if (until !== undefined && (await this.#hopsOf(step, until)).some(hasOwn)) return step;
    }
    return undefined;
  }

  /** When the last step was made or undone. Going back to an older checkpoint would take others' edits with it. */
  #floor(): Epoch {
    const { epochs } = this.#reader;
    const undos = this.#lineage.marks.filter((mark) =>
      mark.reverses ? epochs.boundaryAt(mark.reverses) === 'merge' : !isJump(mark),
    );
    const last = this.#steps.find((step) => step.kind === 'merge' || step.number !== undefined);
    return Math.max(last?.latest ?? NO_EPOCH, undos[0]?.at ?? NO_EPOCH) as Epoch;
  }

  async *#inOrder(): AsyncGenerator<Evaluation> {
    const floor = this.#floor();
    const mayStop = (stop: Checkpoint): boolean =>
      stop.epoch > floor && (isPersons(stop) || (floor === NO_EPOCH && !this.#lineage.isDetour(stop.epoch)));
    const stops =
      this.request.session === NO_SESSION && !this.request.git
        ? this.#lineage.checkpoints().filter(mayStop)
        : [];
    for (const step of [...this.#steps, undefined]) {
      while ((stops.at(-1)?.epoch ?? NO_EPOCH) > (step?.latest ?? NO_EPOCH)) {
        const stop = stops.pop()!;
        yield* await this.#since(stop);
        // What a person has saved in it is theirs to keep, so where there are steps, one of those comes next.
        if (floor !== NO_EPOCH && !onlyOf(this.#reader, stop)) stops.length = 0;
      }
      const found = step && (await this.#takingBack(step));
      if (!found) continue;
      stops.length = 0;
      yield found;
    }
  }

  async #named(): Promise<Evaluation> {
    const { turn: number } = this.request;
    const turns = this.#steps.filter((step): step is Turn => step.kind === 'turn' && step.number === number);
    const ids = [...new Set(turns.map(({ session }) => this.#reader.sessions.numbered(session)!.id))];
    if (ids.length > 1)
      throw new EpochfsError(
        'AMBIGUOUS_REF',
        `several sessions have a turn ${number}: ${ids.slice(0, 10).join(', ')}`,
        'name one with --session',
      );
    const elsewhere = ids.length === 0 && this.#onAnotherLine();
    if (elsewhere) throw new EpochfsError('CHECKPOINT_NOT_FOUND', elsewhere.cause, elsewhere.fix);
    if (ids.length === 0)
      throw new EpochfsError(
        'CHECKPOINT_NOT_FOUND',
        `turn ${number} is not in this directory's history`,
        '`epochfs chain` lists the turns of a session',
      );
    const turn = { ...turns[0]!, start: turns.at(-1)!.start };
    if (holdsEarlierTurns(this.#steps, turn))
      throw new EpochfsError(
        'CHECKPOINT_NOT_FOUND',
        `turn ${number} cannot be told from the turns before it, since the checkpoint at its start is gone`,
        `\`epochfs revert ${turn.start.name} --session ID\` takes back all that the session wrote since that checkpoint`,
      );
    const found = await this.#takingBack(turn);
    if (found) return found;
    throw tooFew(
      'undo',
      0,
      `: turn ${number} ${isStepUndone(this.#lineage, turn) ? 'is undone already' : 'changed nothing'}`,
    );
  }

  /** What to say if the turn that was named, or else the session's last, was pulled or left by a rollback. */
  #onAnotherLine(): { cause: string; fix: string } | undefined {
    const [{ checkpoints, epochs, sessions }, { session, turn }] = [this.#reader, this.request];
    if (session === NO_SESSION && turn === undefined) return undefined;
    const last = checkpoints
      .on(this.context.live.branch)
      .findLast(
        (one) => one.turn && one.turn === (turn ?? one.turn) && [NO_SESSION, one.session].includes(session),
      );
    if (!last || epochs.sees(this.#lineage.head, last.epoch)) return undefined;
    const merged = new Ancestry(this.#reader).mergedInto(this.#lineage.head);
    const what = `turn ${last.turn} of session ${sessions.numbered(last.session)!.id}`;
    return merged.some((state) => epochs.sees(state, last.epoch))
      ? {
          cause: `${what} came with a merge`,
          fix: '`epochfs undo` with no session or turn takes back a whole merge',
        }
      : {
          cause: `${what} lies on another line`,
          fix: `\`epochfs rollback ${shellQuote(last.name)}\` goes there, and it can then be undone`,
        };
  }

  /** Nothing if the files are as the checkpoint has them. A log that has only grown since the last return does not count. */
  async #since(stop: Checkpoint): Promise<Evaluation[]> {
    const [{ epochs }, paths] = [this.#reader, onlyOf(this.#reader, stop)];
    if (epochs.changesBetween(this.#same, stop.epoch).length === 0) return [];
    if (!paths) this.#same = stop.epoch;
    const action = await revertAction(this.#reader, stop, this.#end, { session: NO_SESSION, paths }, true);
    const found = await evaluate(this.context, [action], this.#end);
    const hasReturned = this.#lineage.marks.some((mark) => isJump(mark) && mark.epoch === stop.epoch);
    if (
      !found.all.some(
        (outcome) => isDifference(outcome) && !(hasReturned && outcome.class.kind === 'ignored'),
      )
    )
      return [];
    if (await this.#hasDeletedTurnSince(stop))
      throw tooFew('undo', 0, `: the turns since ${stop.name} have been deleted`);
    this.#end = this.#same = stop.epoch;
    return [found];
  }

  /** Such a turn was the last step, and going back to the checkpoint in its place would take others' edits too. */
  async #hasDeletedTurnSince(stop: Checkpoint): Promise<boolean> {
    const [reader, lineage] = [this.#reader, this.#lineage];
    const lastTurnOf = (session: SessionNumber): number =>
      this.#steps.find((step): step is Turn => step.kind === 'turn' && step.session === session)?.number ?? 0;
    const isDeleted = (epoch: Epoch, writer: SessionNumber): boolean =>
      writer !== NO_SESSION &&
      !lineage.isApplication(epoch) &&
      lacksTurns(reader, writer, lastTurnOf(writer) + 1);
    if (reader.sessions.all().every(({ turns }) => turns === 0)) return false;
    for (const span of lineage.spans.filter(({ from, to }) => from >= stop.epoch && to <= this.#end))
      if (hasOwn(await hopAlong(reader, span, isDeleted))) return true;
    return false;
  }

  /** Undefined if it is undone already, or changed nothing. */
  async #takingBack(step: Step): Promise<Evaluation | undefined> {
    if (isStepUndone(this.#lineage, step, this.request.git)) return undefined;
    if (step.kind === 'merge') return evaluate(this.context, [mergeAction(step)], this.#end);
    const action = await this.#turnAction(step);
    if (![...action.hops, ...(action.git ?? [])].some(hasOwn)) return undefined;
    const found = await evaluate(this.context, [action], this.#end);
    if (action.git) {
      const { repositories, gitModes } = await evaluate(
        this.context,
        [{ ...action, hops: action.git }],
        this.#end,
      );
      Object.assign(found, { repositories, gitModes });
    }
    return found.hasEffect || this.#changedRepository(action, found) ? found : undefined;
  }

  /** Git also writes when it only looks. What other systems have changed is not known. */
  #changedRepository({ git, hops }: Action, { repositories, gitModes, present }: Evaluation): boolean {
    if (gitModes.length > 0 || (!git && !repositories.every(isGit))) return true;
    return gitChangesOf(this.context, git ?? hops, repositories, present).changed.length > 0;
  }

  async #turnAction(turn: Turn): Promise<Action> {
    const [{ session, start }, git] = [turn, this.request.git || undefined];
    const until = endOf(this.#reader, this.#lineage, this.#steps, turn, git);
    if (until === undefined)
      throw tooFew('undo', 0, `: a checkpoint that turn ${turn.number} needs has been deleted`);
    const hasFiles = !isStepUndone(this.#lineage, turn);
    return {
      hops: hasFiles ? await this.#hopsOf(turn, until) : [],
      git: git && (await this.#hopsOf(turn, until, true)),
      session,
      vcs: 'turn',
      isOpenEnded: until === this.#lineage.head,
      target: start,
      source: start.epoch,
      step: turn,
      record: (previous, takesLate) => ({
        takenBack: {
          epoch: start.epoch,
          session,
          until: takesLate ? previous : until,
          git,
        },
        undone: [{ state: previous, target: start.epoch, scope: { session, paths: null }, git }],
      }),
    };
  }

  async #hopsOf({ session, start, latest, hasEnded }: Turn, until: Epoch, git = false): Promise<Hop[]> {
    const lineage = this.#lineage;
    const isOwn = (epoch: Epoch, writer: SessionNumber): boolean =>
      writer === session && !lineage.isApplication(epoch) && !lineage.isTakenBack(epoch, session, git);
    const hops: Hop[] = [];
    for (const span of lineage.spans.filter(
      ({ from, to }) => from >= start.epoch && to <= Math.min(until, this.#end),
    )) {
      const hop = await hopAlong(this.#reader, span, isOwn);
      const isLate = hasEnded && span.to > latest;
      const isDuring = !isLate && !lineage.isApplication(span.to);
      if (hasOwn(hop) || (isDuring && hop.authors.size > 0)) hops.push({ ...hop, isDuring, isLate });
    }
    return hops;
  }
}

export function undo(context: ApplyContext, request: UndoRequest): Promise<Applied> {
  if (request.turn !== undefined && request.count > 1)
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      'a turn is one step',
      'give either a number of steps or a turn',
    );
  const together = (count: number, present: Epoch): Promise<Evaluation> =>
    new Chooser(context, request, present).first(count);
  return carryOutEach(context, request.count, together, (one) =>
    carryOut(one, (present) => together(1, present)),
  );
}
