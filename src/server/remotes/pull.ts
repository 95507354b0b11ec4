/** Brings a remote's new checkpoints into the store, each below its nearest ancestor that is here. Their data stays absent. */
import type { RemoteCheckpointInfo } from '../../api/results/index.js';
import { unusedName } from '../../history/checkpoint.js';
import { sharedIn } from '../../history/merge-base.js';
import { ownerOf } from '../../history/owners.js';
import type { Catalog, Notes, RemoteCheckpoint, RemoteThread, TreeId } from '../../remote/index.js';
import {
  type Checkpoint,
  type ChunkId,
  type Epoch,
  type NewCheckpoint,
  NO_EPOCH,
  NO_SESSION,
  type Owner,
  type Reader,
  ROOT,
  type SessionNumber,
  type Store,
} from '../../store/index.js';
import { EpochfsError, messageOf } from '../../system/errors.js';
import type { Arrivals } from '../../vfs/types.js';
import type { Fetcher } from './fetcher.js';
import { Grafter } from './grafter.js';
import { NO_NOTES } from './notes.js';
import type { Remote } from './remote.js';

const ATTEMPTS = 5;
/** A clone enters a tree of up to this many names before it mounts. */
const ENTERED_AT_ONCE = Number(process.env.EPOCHFS_OUTLINE_ABOVE ?? 2000);
/** Leaves room for a machine's name, within the limits of a checkpoint's name and a session's id. */
const KEPT_CHARACTERS = 40;

export interface Pulling {
  store: Store;
  reader: Reader;
  thread: RemoteThread;
  fetcher: Fetcher;
  /** This workspace's name among the machines. */
  machine: string;
  owner: Owner;
  /** Called before the remote is asked to keep data for us. */
  onClaim: () => void;
  /** Given for a clone. It begins an outline of the tree, and gives its epoch. */
  beginOutline?: (tree: TreeId, bytes: number) => Promise<[Epoch, Arrivals]>;
}

export function describeRemote(
  { id, name, machine, createdAt, message }: RemoteCheckpoint,
  local: Map<string, Checkpoint>,
): RemoteCheckpointInfo {
  return {
    name,
    machine,
    createdAt: new Date(createdAt).toISOString(),
    message,
    localName: local.get(id)?.name ?? null,
  };
}

export function qualified(name: string, machine: string): string {
  return `${Buffer.byteLength(name) > 180 ? [...name].slice(0, KEPT_CHARACTERS).join('') : name}@${machine}`;
}

/** The ids above one, nearest first, through those that the remote has forgotten. */
function* ancestorsOf({ listed, forgotten }: Catalog, { id, parent }: RemoteCheckpoint): Generator<string> {
  for (
    let [at, seen] = [parent, new Set([id])];
    at && seen.size < seen.add(at).size;
    at = (listed.get(at) ?? forgotten.get(at))?.parent ?? null
  )
    yield at;
}

/** Oldest first, but each after its ancestors, since clocks differ. */
function inOrder(catalog: Catalog, wanted: RemoteCheckpoint[]): RemoteCheckpoint[] {
  const [left, ordered] = [
    new Set(wanted.toSorted((a, b) => a.createdAt - b.createdAt)),
    [] as RemoteCheckpoint[],
  ];
  for (const checkpoint of left) {
    const line = [checkpoint];
    for (const id of ancestorsOf(catalog, checkpoint)) {
      const above = catalog.listed.get(id);
      if (above && !left.has(above)) break;
      if (above) line.push(above);
    }
    for (const one of line.reverse()) if (left.delete(one)) ordered.push(one);
  }
  return ordered;
}

export class Pull {
  readonly pulled: RemoteCheckpointInfo[] = [];
  readonly warnings: string[] = [];
  total = 0;
  catalog!: Catalog;
  readonly #local: Map<string, Checkpoint>;
  #arrivals: Arrivals | undefined;

  constructor(
    private readonly pulling: Pulling,
    private readonly remote: Remote,
  ) {
    this.#local = sharedIn(pulling.store);
  }

  get done(): number {
    return this.pulled.length;
  }

  /** A damaged checkpoint is named, and does not stop the others. */
  async run(): Promise<void> {
    for (const checkpoint of await this.#claimNew()) {
      await this.#graft(checkpoint).catch((error: EpochfsError) => {
        if (error.code !== 'REMOTE_DAMAGED') throw error;
        this.warnings.push(`${checkpoint.name} was left out: ${messageOf(error)}`);
      });
    }
    for (const checkpoint of this.catalog.listed.values()) this.#update(checkpoint);
    this.warnings.push(...this.catalog.problems);
  }

  async #claimNew(): Promise<RemoteCheckpoint[]> {
    const { thread, store, onClaim } = this.pulling;
    for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
      const all = [...(this.catalog = await thread.call('catalog')).listed.values()];
      const fresh = all.filter(({ id }) => !this.#local.has(id) && !this.remote.seen.has(id));
      const wanted = [...fresh, ...this.#deletedBases(fresh)];
      // A remote that is new to a lazy clone may have what that lacks.
      const claimed = store.absent.bytes > 0 && !this.remote.record.isClaimed ? all : wanted;
      this.total = wanted.length;
      if (claimed.length > 0) onClaim();
      if (claimed.length === 0 || (await this.#claim(claimed))) return inOrder(this.catalog, wanted);
    }
    throw new EpochfsError('BUSY', 'prunes keep changing the remote', 'try again');
  }

  /** Those that new ones go on from or have merged, and that were deleted here. A merge would start too far back without them. */
  #deletedBases(fresh: RemoteCheckpoint[]): RemoteCheckpoint[] {
    const ids = new Set(
      fresh.flatMap(({ parent, merged = [] }) => [parent ?? [], merged.slice(0, 1)].flat()),
    );
    return [...ids]
      .filter((id) => this.remote.seen.has(id) && !this.#local.has(id))
      .flatMap((id) => this.catalog.listed.get(id) ?? []);
  }

  /** Tells the nearest checkpoints below one that has come back that they have its changes. */
  #rejoin({ id }: RemoteCheckpoint): void {
    for (const [own, local] of this.#local) {
      const listed = this.catalog.listed.get(own);
      for (const above of listed ? ancestorsOf(this.catalog, listed) : []) {
        if (above === id) this.pulling.store.checkpoints.setShared(local, { ...local.shared!, follows: id });
        if (this.#local.has(above)) break;
      }
    }
  }

  #claim(checkpoints: RemoteCheckpoint[]): Promise<boolean> {
    return this.pulling.thread.call('claim', checkpoints).catch(async (error: EpochfsError) => {
      if (error.code !== 'REMOTE_UNAVAILABLE' && error.code !== 'IO_ERROR') throw error;
      // If it can still be read, it is only writing that is refused.
      await this.pulling.thread.call('catalog');
      this.warnings.push(
        `a prune could remove data before it is fetched, since the remote cannot be told to keep it: ${error.message}`,
      );
      return true;
    });
  }

  async #graft(checkpoint: RemoteCheckpoint): Promise<void> {
    const { store, reader } = this.pulling;
    const parent = this.#parentOf(checkpoint);
    const base = reader.pin(parent?.epoch ?? NO_EPOCH);
    const epoch = (!parent && (await this.#outline(checkpoint))) || (await this.#whole(checkpoint, parent));
    reader.requireUnpurged();
    this.#local.set(
      checkpoint.id,
      store.checkpoints.name(store.branches.main, epoch, this.#naming(checkpoint, base)),
    );
    if (this.remote.seen.has(checkpoint.id)) this.#rejoin(checkpoint);
    this.remote.seen.add(checkpoint.id);
    this.pulled.push(describeRemote(checkpoint, this.#local));
  }

  /** Damage is looked for first, since it is too late to leave the checkpoint out once it is mounted. */
  async #outline({ tree }: RemoteCheckpoint): Promise<Epoch | undefined> {
    const { thread, beginOutline } = this.pulling;
    const size = beginOutline && !this.#arrivals && (await thread.call('measure', tree));
    if (!size || size.entries <= ENTERED_AT_ONCE) return undefined;
    const [epoch, arrivals] = await beginOutline(tree, size.bytes);
    this.#arrivals = arrivals;
    return epoch;
  }

  async #whole(checkpoint: RemoteCheckpoint, parent: Checkpoint | undefined): Promise<Epoch> {
    const { reader, thread, owner, fetcher } = this.pulling;
    const [base, ruleChunks] = [parent?.epoch ?? NO_EPOCH, new Set<ChunkId>()];
    const isExact =
      parent &&
      parent.shared!.excluded === undefined &&
      String(ownerOf(reader.view(base).inode(ROOT))) === String(owner);
    const hasNotes = checkpoint.notes.length > 0 && parent?.shared!.id === checkpoint.parent;
    const { moves, writers } = hasNotes ? await thread.call('notes', checkpoint.notes) : NO_NOTES;
    const epoch = await new Grafter({
      ...this.pulling,
      base,
      baseTree: isExact ? parent.shared!.tree : undefined,
      moves: new Map(moves.map(([from, to]) => [to, from])),
      writers: this.#writersOf(writers, checkpoint, base),
      ruleChunks,
      arrivals: this.#arrivals,
    }).run(checkpoint.tree);
    // Before it has a name, since the next pull would not come back for them.
    await fetcher.fetch(ruleChunks, reader.requester);
    return epoch;
  }

  #parentOf(checkpoint: RemoteCheckpoint): Checkpoint | undefined {
    for (const id of ancestorsOf(this.catalog, checkpoint)) {
      const found = this.#local.get(id);
      if (found && this.pulling.store.checkpoints.at(found.epoch) === found) return found;
    }
    return undefined;
  }

  #naming(checkpoint: RemoteCheckpoint, base: Epoch): NewCheckpoint {
    const [{ checkpoints, sessions }, { id, tree, machine, name, turn }] = [this.pulling.store, checkpoint];
    const isTaken = (one: string): boolean => checkpoints.named(one) !== undefined;
    const number =
      checkpoint.session === undefined ? undefined : this.#sessionFor(checkpoint.session, checkpoint, base);
    const session = sessions.numbered(number);
    if (session && !session.open && turn! > session.turns) sessions.update({ ...session, turns: turn! });
    return {
      ...checkpoint,
      name: isTaken(name) ? unusedName(qualified(name, machine), isTaken) : name,
      session: number,
      shared: {
        id,
        tree,
        machine: machine === this.pulling.machine ? undefined : machine,
        merged: checkpoint.merged ?? [],
        lacks: checkpoint.lacks,
      },
    };
  }

  #writersOf(
    writers: Notes['writers'],
    checkpoint: RemoteCheckpoint,
    base: Epoch,
  ): Map<string, SessionNumber[]> {
    return new Map(
      writers.flatMap(([ids, paths]) => {
        const numbers = ids.map((id) => (id === null ? NO_SESSION : this.#sessionFor(id, checkpoint, base)));
        return paths.map((path) => [path, numbers] as const);
      }),
    );
  }

  /** A session that another machine has gone on with, on another line, is told apart as a checkpoint's name is. */
  #sessionFor(id: string, { machine, createdAt }: RemoteCheckpoint, base: Epoch): SessionNumber {
    const { sessions, checkpoints, epochs } = this.pulling.store;
    const [own, apart] = [sessions.named(id), qualified(id, machine)];
    const clashes = ({ session, shared, epoch }: Checkpoint): boolean =>
      session === own!.number &&
      (shared?.machine ?? this.pulling.machine) !== machine &&
      !epochs.sees(base, epoch);
    return sessions.ensure(
      sessions.named(apart) || (own && (own.open || checkpoints.all().some(clashes))) ? apart : id,
      createdAt,
    ).number;
  }

  /** One that is here may have got its handoff since, or lost a path to a prune. */
  #update({ id, tree, label, handoff, stripped, lacks }: RemoteCheckpoint): void {
    const local = this.#local.get(id);
    if (local) this.remote.seen.add(id);
    if (local && stripped && String(local.shared!.lacks) !== String(lacks))
      this.pulling.store.checkpoints.setShared(local, { ...local.shared!, lacks });
    if (local && handoff && local.label === undefined && local.shared!.tree === tree)
      this.pulling.store.checkpoints.setHandoff(local, label ?? null, handoff);
  }
}
