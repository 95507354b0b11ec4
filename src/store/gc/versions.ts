/** Erases the versions that no survivor sees, and the epochs that this leaves empty. */
import type { CandidateKind } from '../index/candidates.js';
import type { Versioned } from '../tree/versioned.js';
import { type Epoch, type Ino, NO_EPOCH } from '../types.js';
import { type Job, sparingDamage } from './job.js';

type Records = Versioned<number, unknown>;

const REMEMBERED_IDS = 100_000;

class Pruner {
  erased = 0;
  /** Dead epochs that may now hold nothing. */
  readonly #thinned = new Set<Epoch>();
  /** Epochs for whose sake something was kept. A dead one can come to life, as the base of a fork or for a reader. */
  readonly #holders = new Set<Epoch>();
  readonly #kinds: [CandidateKind, Records][];

  constructor(private readonly job: Job) {
    const { inodes, pages } = job.state;
    this.#kinds = [
      ['inode', inodes as unknown as Records],
      ['page', pages as unknown as Records],
    ];
  }

  async run(): Promise<void> {
    const { state, survivors } = this.job;
    await this.job.pace();
    for (const epoch of state.epochs.all()) if (survivors.has(epoch)) state.epochs.setSwept(epoch, false);
    const died = state.epochs.all().filter((epoch) => !survivors.has(epoch) && !state.epochs.isSwept(epoch));
    const suspects = [...this.#suspects(died)];
    for (const [kind, records] of this.#kinds)
      await this.#pruneAll(kind, records, records.changedInAny(suspects));
    for (const [kind, records] of this.#kinds)
      await this.#pruneAll(kind, records, state.candidates.list(kind));
    for (const epoch of died) {
      state.epochs.setSwept(epoch, !this.#holders.has(epoch));
      this.#thinned.add(epoch);
    }
    await this.#removeEmptyEpochs();
  }

  /**
   * The epochs whose change indexes name all that these deaths can have made garbage. A version that only
   * a dead epoch saw is hidden from every survivor below it, so the way down to any one of them has changed it.
   * With no survivor below, the whole dead branch is garbage, and the same holds for the epoch that it hangs on.
   */
  #suspects(died: Epoch[]): Set<Epoch> {
    const { state, survivors } = this.job;
    const suspects = new Set<Epoch>();
    for (let top of died) {
      for (
        ;
        top !== NO_EPOCH && !suspects.has(top) && survivors.nearest(top).length === 0;
        top = state.epochs.parentOf(top)
      )
        suspects.add(top);
      if (top === NO_EPOCH || survivors.has(top)) continue;
      // From the top down, so that a long chain of deaths is walked once.
      for (let at = top; !survivors.has(at);) {
        const next = state.epochs.childrenOf(at).find((child) => survivors.nearest(child).length > 0);
        if (next === undefined || suspects.has(next)) break;
        suspects.add((at = next));
      }
    }
    return new Set([...suspects].filter((epoch) => state.epochs.hasChanges(epoch)));
  }

  /** A file that changes all day is named by thousands of epochs, and one look at it sees to them all. */
  async #pruneAll(
    kind: CandidateKind,
    records: Records,
    batches: AsyncIterable<Iterable<number>>,
  ): Promise<void> {
    const seen = new Set<number>();
    for await (const ids of batches) {
      if (seen.size > REMEMBERED_IDS) seen.clear();
      for (const id of [...ids].filter((one) => seen.size < seen.add(one).size)) {
        await this.job.pace();
        await sparingDamage(this.job, () => this.#prune(kind, records, id));
      }
    }
  }

  #prune(kind: CandidateKind, records: Records, id: number): void {
    const { state, survivors } = this.job;
    const garbage = records.epochsOf(id).filter((epoch) => !this.#isSeen(records, epoch, id));
    const successors = new Set<Epoch>();
    for (const epoch of garbage) {
      const { value, writers } = records.version(epoch, id);
      for (const successor of new Set(
        survivors.nearest(epoch).map((survivor) => records.sourceOf(survivor, id)),
      )) {
        // The later version builds on this one, so a session's undo must still find who wrote it.
        records.addWriters(successor, id, writers);
        successors.add(successor);
      }
      if (kind === 'inode')
        state.streams.review(id as Ino, (value as { allocated: number } | null)?.allocated ?? 0);
    }
    this.#erase(records, id, garbage);
    const removesNothing = (epoch: Epoch): boolean =>
      records.version(epoch, id).value === null &&
      records.get(state.epochs.parentOf(epoch), id) === undefined;
    this.#erase(records, id, [...successors].filter(removesNothing));
    state.candidates.done(kind, id);
  }

  #isSeen(records: Records, epoch: Epoch, id: number): boolean {
    const holder = this.job.survivors.survivorSeeing(records, epoch, id);
    if (holder === undefined) return false;
    this.#holders.add(holder);
    this.job.state.epochs.setSwept(holder, false);
    return true;
  }

  #erase(records: Records, id: number, epochs: Epoch[]): void {
    if (epochs.length > 0) records.erase(epochs, id);
    for (const epoch of epochs) this.#thinned.add(epoch);
    this.erased += epochs.length;
  }

  async #removeEmptyEpochs(): Promise<void> {
    const { state, survivors } = this.job;
    const empty: Epoch[] = [];
    for (const epoch of this.#thinned) {
      await this.job.pace();
      if (!survivors.has(epoch) && (await this.#isEmpty(epoch))) empty.push(epoch);
    }
    await this.job.pace();
    const named = new Set([
      ...[...state.losses.values()].map(({ epoch }) => epoch),
      ...[...state.branches.values()].flatMap(({ fork }) => fork?.merged.map(({ into }) => into) ?? []),
    ]);
    const guidesUndo = (epoch: Epoch): boolean =>
      state.epochs.takenBackAt(epoch) !== undefined && survivors.nearest(epoch).length > 0;
    // The pass after its reader has ended comes back to such an epoch.
    const walked = survivors.pinnedLineages();
    for (const epoch of empty) if (walked.has(epoch)) state.epochs.setSwept(epoch, false);
    state.removeEpochs(
      empty.filter(
        (epoch) =>
          !survivors.has(epoch) && state.epochs.isSwept(epoch) && !named.has(epoch) && !guidesUndo(epoch),
      ),
    );
  }

  async #isEmpty(epoch: Epoch): Promise<boolean> {
    for (const [, records] of this.job.state.epochs.hasChanges(epoch) ? this.#kinds : []) {
      for await (const ids of records.changedIn(epoch)) if (ids.length > 0) return false;
    }
    return true;
  }
}

/** Returns how many versions it erased. The cost follows what changed around the epochs that have died. */
export async function collectVersions(job: Job): Promise<number> {
  const pruner = new Pruner(job);
  await pruner.run();
  return pruner.erased;
}
