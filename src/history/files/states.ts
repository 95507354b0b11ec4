/** The states that a file's history is read from. */
import { type Branch, type Epoch, NO_EPOCH, type Reader } from '../../store/index.js';

/** Which epochs count: only checkpoints, also moments, or also the boundaries that part two writers. */
export type Grain = 'checkpoints' | 'moments' | 'boundaries';

export class States {
  /** `present` is the live tree, sealed, if the branch is mounted. */
  constructor(
    readonly reader: Reader,
    private readonly grain: Grain,
    readonly present?: Epoch,
  ) {}

  has(epoch: Epoch): boolean {
    const { checkpoints, moments, epochs } = this.reader;
    if (epoch === this.present || checkpoints.at(epoch)) return true;
    return (
      (this.grain !== 'checkpoints' && !!moments.at(epoch)) ||
      (this.grain === 'boundaries' && !!epochs.boundaryAt(epoch))
    );
  }

  /** The one that an epoch follows. `NO_EPOCH` is the empty beginning. */
  before(epoch: Epoch): Epoch {
    const { epochs, floor = NO_EPOCH } = this.reader;
    let at = epochs.parentOf(epoch);
    while (at !== NO_EPOCH && !this.has(at)) at = epochs.parentOf(at);
    return at >= floor ? at : NO_EPOCH;
  }

  /** The first on the way from an epoch down to a state. */
  first(from: Epoch, state: Epoch): Epoch {
    const { epochs, floor = NO_EPOCH } = this.reader;
    let at = from < floor ? floor : from;
    while (at !== state && !this.has(at))
      at = epochs.childrenOf(at).find((child) => epochs.sees(state, child))!;
    return at;
  }

  /** The last state of each line that a branch has been on, the latest first. */
  ends(branch: Branch, counts: (state: Epoch) => boolean = () => true): Epoch[] {
    const { checkpoints, moments, epochs } = this.reader;
    const all = [...checkpoints.on(branch), ...moments.on(branch)]
      .map(({ epoch }) => epoch)
      .filter((epoch) => this.has(epoch) && counts(epoch));
    const [ends, passed] = [[] as Epoch[], new Set<Epoch>([NO_EPOCH])];
    for (const state of [...(this.present ? [this.present] : []), ...all.sort((a, b) => b - a)]) {
      if (!passed.has(state)) ends.push(state);
      for (let at = state; !passed.has(at); at = epochs.parentOf(at)) passed.add(at);
    }
    return ends;
  }

  isPulled(state: Epoch): boolean {
    return this.reader.checkpoints.at(state)?.shared?.machine !== undefined;
  }

  /**
   * Without the lines that it has only taken over from closed forks, whose files it never had. The same goes for pulled
   * ones, unless they are asked for, or redo would return to them.
   */
  ownEnds(branch: Branch, withPulled = false): Epoch[] {
    const counts = (epoch: Epoch): boolean =>
      withPulled || !this.isPulled(epoch) || branch.redo.some(({ state }) => state === epoch);
    const isLeftByFork = (end: Epoch): boolean =>
      end !== this.present && /^fork-.*-\d{8}T\d{6}/.test(this.reader.checkpoints.at(end)?.name ?? '');
    return this.ends(branch, counts).filter((end) => !isLeftByFork(end));
  }
}
