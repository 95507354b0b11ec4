/** Chooses the checkpoints that a remote lacks, sends their trees, and lists them there. */
import { createHash } from 'node:crypto';
import { isHandoff } from '../../history/digest/handoffs.js';
import { Excluded } from '../../history/exclusions/excluded.js';
import { Protection } from '../../history/guards/protection.js';
import { Ancestry } from '../../history/merge-base.js';
import { ownerOf } from '../../history/owners.js';
import { lineOf } from '../../history/refs.js';
import type { RemotesRecord } from '../../home/remotes.js';
import type { Catalog, RemoteCheckpoint, TreeId } from '../../remote/index.js';
import { type Checkpoint, type Owner, ROOT } from '../../store/index.js';
import { EpochfsError } from '../../system/errors.js';
import { inChunks } from '../../system/tasks.js';
import { NO_NOTES, notesOn } from './notes.js';
import type { Remote } from './remote.js';
import { type Base, Sender, type Sending } from './sender.js';

/** A record lists up to this many, so a long push that is stopped has listed most of what it sent. */
const RECORD_CHECKPOINTS = 200;
/** How often a push starts again because a prune came between. */
const ATTEMPTS = 5;
/** A checkpoint names this many of the latest merges into it. */
const NAMED_MERGES = 256;

export interface PushRequest {
  /** They are pinned. */
  checkpoints: Checkpoint[];
  /** Whether they were named, and so go even if the remote has forgotten them. */
  areNamed: boolean;
  afresh: boolean;
  /** The one that the files follow. */
  head: Checkpoint | undefined;
}

export class Push {
  readonly sent: Checkpoint[] = [];
  total = 0;
  #catalog!: Catalog;
  /** Only once something has been pulled, since it walks the whole line of each checkpoint. */
  #ancestry: Ancestry | undefined;
  /** Those of this attempt, whether or not they are listed yet. */
  readonly #built = new Map<Checkpoint, RemoteCheckpoint>();

  constructor(
    private readonly sending: Sending,
    private readonly remote: Remote,
    private readonly machine: RemotesRecord['machine'],
    private readonly request: PushRequest,
  ) {}

  get done(): number {
    return this.#built.size;
  }

  async run(): Promise<void> {
    for (let attempt = 1; !(await this.#attempt()); attempt++)
      if (attempt === ATTEMPTS)
        throw new EpochfsError(
          'BUSY',
          'prunes keep removing what this push has sent',
          'push again, or prune with a longer grace',
        );
  }

  async #attempt(): Promise<boolean> {
    const { thread, store } = this.sending;
    this.#catalog = await thread.call('beginPush');
    if (store.checkpoints.all().some(({ shared }) => shared?.machine)) this.#ancestry = new Ancestry(store);
    this.#built.clear();
    const wanted = this.request.checkpoints
      .filter((one) => this.#isWanted(one))
      .sort((a, b) => a.epoch - b.epoch);
    this.total = wanted.length;
    for (const batch of inChunks(wanted, RECORD_CHECKPOINTS))
      if (!(await this.#sendBatch(batch))) return false;
    // An earlier push may have been killed just after its record.
    for (const one of this.request.checkpoints)
      if (this.#catalog.listed.has(this.#idOf(one))) this.#note(one);
    return true;
  }

  #idOf({ shared, epoch, createdAt }: Checkpoint): string {
    return (
      shared?.id ??
      createHash('sha256').update(`${this.machine.id} ${epoch} ${createdAt}`).digest('hex').slice(0, 32)
    );
  }

  #isWanted(checkpoint: Checkpoint): boolean {
    const [id, { areNamed, afresh }] = [this.#idOf(checkpoint), this.request];
    const listed = this.#catalog.listed.get(id);
    if (!listed) return areNamed || !this.#catalog.forgotten.has(id);
    return afresh || (isHandoff(checkpoint) && !listed.handoff && !listed.stripped);
  }

  async #sendBatch(batch: Checkpoint[]): Promise<boolean> {
    const { thread, reader } = this.sending;
    const bases = new Set<TreeId>();
    for (const checkpoint of batch) {
      const parent = this.#parentOf(checkpoint);
      const base = parent && this.#baseFor(checkpoint, parent);
      if (base && !(this.#built.has(parent) && batch.includes(parent))) bases.add(base.tree);
      this.#built.set(checkpoint, await this.#send(checkpoint, parent, base));
    }
    const [checkpoints, { head }] = [batch.map((one) => this.#built.get(one)!), this.request];
    reader.requireUnpurged();
    if (
      !(await thread.call(
        'publish',
        { time: Date.now(), head: head ? this.#idOf(head) : null, checkpoints, forgotten: [] },
        [...bases],
      ))
    )
      return false;
    reader.requireUnpurged();
    for (const one of batch) this.#note(one, this.#prunedFrom(one) ? undefined : this.#built.get(one)!.tree);
    this.sent.push(...batch.filter((one) => !this.sent.includes(one)));
    return true;
  }

  /** The nearest one above it that the remote knows of. */
  #parentOf(checkpoint: Checkpoint): Checkpoint | undefined {
    const [{ listed, forgotten }, { reader }] = [this.#catalog, this.sending];
    for (const one of lineOf(reader, checkpoint.epoch)) {
      const id = this.#idOf(one);
      if (one !== checkpoint && (this.#built.has(one) || listed.has(id) || forgotten.has(id)))
        return (reader.pin(one.epoch), one);
    }
    return undefined;
  }

  #baseFor(checkpoint: Checkpoint, parent: Checkpoint): Base | undefined {
    if (this.#prunedFrom(checkpoint) ?? this.#prunedFrom(parent)) return undefined;
    const [built, { shared, epoch }] = [this.#built.get(parent), parent];
    const isListed =
      !this.request.afresh && shared?.tree === this.#catalog.listed.get(this.#idOf(parent))?.tree;
    const [tree, excluded] = built
      ? [built.tree, this.#patternsFor(parent)]
      : [isListed && shared?.tree, shared?.excluded];
    const isAlike =
      excluded === this.#patternsFor(checkpoint) &&
      String(this.#ownerOf(parent)) === String(this.#ownerOf(checkpoint));
    return tree && isAlike ? { epoch, tree } : undefined;
  }

  /** What a prune has taken out of it stays out when it is sent again. */
  #prunedFrom(checkpoint: Checkpoint): string[][] | undefined {
    const listed = this.#catalog.listed.get(this.#idOf(checkpoint));
    return listed?.stripped && listed.lacks;
  }

  #excludedFrom(checkpoint: Checkpoint): Excluded | undefined {
    const [{ store }, pruned] = [this.sending, this.#prunedFrom(checkpoint)];
    if (!pruned) return isHandoff(checkpoint) ? undefined : Excluded.of(store);
    const rules = new Protection(pruned);
    return new Excluded(store.exclusions.all, rules.covers.bind(rules));
  }

  /** A handoff's digest covers all its files. */
  #patternsFor(checkpoint: Checkpoint): string | undefined {
    const { all } = this.sending.store.exclusions;
    return isHandoff(checkpoint) || all.length === 0
      ? undefined
      : all.map(({ pattern }) => pattern).join('\n');
  }

  #lacksOf(checkpoint: Checkpoint): string[][] {
    const own = this.#patternsFor(checkpoint);
    return [
      ...(this.#prunedFrom(checkpoint) ?? checkpoint.shared?.lacks ?? []),
      ...(own === undefined ? [] : [own.split('\n')]),
    ];
  }

  #ownerOf({ epoch }: Checkpoint): Owner {
    return ownerOf(this.sending.reader.view(epoch).inode(ROOT));
  }

  async #send(
    checkpoint: Checkpoint,
    parent: Checkpoint | undefined,
    base: Base | undefined,
  ): Promise<RemoteCheckpoint> {
    const { store, reader, thread } = this.sending;
    const { name, epoch, kind, pinned, createdAt, turn, edge, label } = checkpoint;
    const [id, { message, metadata, only, handoff }] = [
      this.#idOf(checkpoint),
      store.checkpoints.detailsOf(checkpoint),
    ];
    const excluded = this.#excludedFrom(checkpoint);
    await new Sender(this.sending, reader.view(epoch), excluded).run(base);
    const notes = parent ? await notesOn(reader, parent.epoch, epoch, excluded) : NO_NOTES;
    const earlier = this.#catalog.listed.get(id) ?? this.#catalog.forgotten.get(id);
    return {
      ...(await thread.call('endTree', notes)),
      ...{ id, name, kind, pinned, createdAt, turn, edge, label, message, metadata, only },
      revision: (earlier?.revision ?? -1) + 1,
      parent: parent ? this.#idOf(parent) : null,
      merged: checkpoint.shared?.merged ?? this.#mergedInto(checkpoint),
      lacks: this.#lacksOf(checkpoint),
      machine: checkpoint.shared?.machine ?? this.machine.name,
      session: store.sessions.numbered(checkpoint.session)?.id,
      handoff: handoff && { ...handoff, savedBy: handoff.savedBy ?? this.#ownerOf(checkpoint) },
      ...(this.#prunedFrom(checkpoint) && { stripped: true, label: undefined, handoff: undefined }),
    };
  }

  #mergedInto({ epoch }: Checkpoint): string[] {
    const { checkpoints } = this.sending.store;
    const states = this.#ancestry?.mergedInto(epoch) ?? [];
    return states.flatMap((state) => checkpoints.at(state)?.shared?.id ?? []).slice(0, NAMED_MERGES);
  }

  #note(checkpoint: Checkpoint, tree?: TreeId): void {
    const [id, { shared }] = [this.#idOf(checkpoint), checkpoint];
    this.remote.seen.add(id);
    if (tree ?? !shared)
      this.sending.store.checkpoints.setShared(checkpoint, {
        ...shared,
        id,
        tree,
        excluded: this.#patternsFor(checkpoint),
      });
  }
}
