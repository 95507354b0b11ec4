import fs from 'node:fs';
import type { PullResult, PushResult, RemoteInfo, TransferProgress } from '../../api/results/index.js';
import { unusedName } from '../../history/checkpoint.js';
import { ownerOf } from '../../history/owners.js';
import { hasUnsavedWork, lineOf } from '../../history/refs.js';
import type { Registry } from '../../home/registry.js';
import { readRemotes, type RemotesRecord, writeRemotes } from '../../home/remotes.js';
import type { Catalog } from '../../remote/index.js';
import { type Branch, type Checkpoint, type Owner, type Reader, ROOT } from '../../store/index.js';
import { EpochfsError, tolerating } from '../../system/errors.js';
import { Queue, within } from '../../system/tasks.js';
import { addressOf, checkAddress } from './address.js';
import { Fetcher } from './fetcher.js';
import type { Outline } from './outline.js';
import { type Outlined, Outliner } from './outliner.js';
import { Pull } from './pull.js';
import { Push } from './push.js';
import { type Access, Remote } from './remote.js';

const PROGRESS_MS = 200;
export const NAMES = "the clone's names";
/** How long a remote gets for what a command can do without. */
export const ASKING_MS = 15_000;

interface Holder extends Outlined {
  registry: Registry;
}

/** What a transfer works with. */
export interface Transfer {
  remote: Remote;
  reader: Reader;
  access?: Access;
  onProgress?: (progress: TransferProgress) => void;
}

/** A workspace's remotes, and its pushes and pulls. Those run one at a time, but never wait for a command or hold one up. */
export class Remotes {
  readonly queue = new Queue();
  readonly fetcher: Fetcher;
  /** Called when data has arrived, or the list has changed. */
  onChange: () => void = () => {};
  readonly #outliner: Outliner;
  #read: { record: RemotesRecord; all: Remote[] } | undefined;

  constructor(private readonly workspace: Holder) {
    const sources = (): Remote[] => this.all.filter(({ record }) => record.isClaimed);
    this.fetcher = new Fetcher(workspace.store, sources, () => this.onChange());
    this.#outliner = new Outliner(workspace, {
      fetcher: this.fetcher,
      remoteAt: (url) => this.find(url),
      isLazy: () => this.record.lazy,
    });
  }

  /** Set while a new clone has yet to enter all names. */
  get outline(): Outline | undefined {
    return this.#outliner.outline;
  }

  /** Whether some names or data are only on a remote. */
  get isAnyAbsent(): boolean {
    return this.outline !== undefined || this.workspace.store.absent.bytes > 0;
  }

  /** The data that is only on a remote. While names are missing, what several files share may count for each. */
  get absentBytes(): number {
    return this.workspace.store.absent.bytes + (this.outline?.missingBytes ?? 0);
  }

  get record(): RemotesRecord {
    return this.#state.record;
  }

  /** The default comes first. */
  get all(): Remote[] {
    return this.#state.all;
  }

  /** By its name or address. With `mayBeNew`, an unknown address gives one that is remembered once it has been reached. */
  find(text: string | undefined, mayBeNew = false): Remote {
    const url = text === undefined ? undefined : addressOf(text);
    const known = this.all.find(
      ({ record }) => text === undefined || record.url === url || record.name === text,
    );
    if (known) return known;
    if (url !== undefined && mayBeNew) return this.#make(url);
    throw new EpochfsError(
      'REMOTE_NOT_FOUND',
      text === undefined
        ? 'this workspace has no remote yet'
        : `this workspace has no remote '${text.slice(0, 200)}'`,
      this.all.length > 0
        ? `it has ${this.all.map(({ record }) => record.name).join(', ')}`
        : 'name one, as in `epochfs push s3://BUCKET/PREFIX` or `epochfs push ../backup`',
    );
  }

  async connect(remote: Remote, access: Access | undefined, creates = false): Promise<void> {
    const before = JSON.stringify([remote.record.keys, remote.record.settings]);
    const isNew = !this.all.includes(remote);
    await remote.connect(access, creates).catch((error: Error) => {
      if (isNew) remote.stop();
      throw error;
    });
    if (isNew) this.all.push(remote);
    if (isNew || before !== JSON.stringify([remote.record.keys, remote.record.settings])) this.save();
  }

  /** All names and data that the store lacks. */
  async fetchRest(): Promise<void> {
    await this.outline?.all();
    await this.fetcher.fetchRest();
  }

  endLaziness(): void {
    this.record.lazy = false;
    this.save();
  }

  makeDefault(remote: Remote): void {
    if (this.all[0] === remote) return;
    this.all.unshift(...this.all.splice(this.all.indexOf(remote), 1));
    this.save();
  }

  remove(remote: Remote): void {
    this.all.splice(this.all.indexOf(remote), 1);
    this.save();
    this.clearCache(remote);
  }

  clearCache(remote: Remote): void {
    remote.retire();
    fs.rmSync(remote.cache, { recursive: true, force: true });
  }

  save(): void {
    const remotes = this.all.map(({ record, seen }) => ({ ...record, seen: [...seen] }));
    writeRemotes(this.workspace.folder, { ...this.record, remotes });
    this.onChange();
  }

  stop(): void {
    this.outline?.stop();
    for (const remote of this.#read?.all ?? []) remote.stop();
  }

  describe(remote: Remote): RemoteInfo {
    const [{ name, url, auto, pushedAt }, behind] = [remote.record, this.unpushed(remote)];
    const behindSince = behind[0] ? new Date(behind[0].createdAt).toISOString() : null;
    return { name, url, auto, behind: behind.length, behindSince, pushedAt, problem: remote.problem ?? null };
  }

  unpushed({ seen }: Remote): Checkpoint[] {
    const { checkpoints, branches } = this.workspace.store;
    return checkpoints.on(branches.main).filter(({ shared }) => !shared || !seen.has(shared.id));
  }

  /** What automatic pushes have yet to send. While the list of remotes cannot be read, that may be anything. */
  awaited(): Set<Checkpoint> {
    const automatic = tolerating(['INVALID_CONFIG'], () => this.all.filter(({ record }) => record.auto));
    return new Set(automatic?.flatMap((one) => this.unpushed(one)) ?? this.workspace.store.checkpoints.all());
  }

  /** Call it in the queue. */
  async push(
    transfer: Transfer,
    branch: Branch,
    named: Checkpoint[] | undefined,
    afresh = false,
  ): Promise<PushResult> {
    const [{ store }, { remote, reader }, { machine }] = [this.workspace, transfer, this.record];
    const checkpoints = named ?? store.checkpoints.on(branch);
    const request = { checkpoints, areNamed: !!named, afresh, head: lineOf(store, branch.head).next().value };
    for (const { epoch } of checkpoints) reader.pin(epoch);
    const traffic = await remote.meter();
    await this.connect(remote, transfer.access, true);
    const sent = await remote.use(async (thread) => {
      const sending = { store, reader, thread, fetcher: this.fetcher, tag: machine.id };
      const push = new Push(sending, remote, machine, request);
      await this.#reporting(transfer, traffic, push, push.run()).finally(() =>
        thread.call('endPush').catch(() => {}),
      );
      return push.sent;
    });
    [remote.record.pushedAt, remote.problem] = [new Date().toISOString(), undefined];
    await store.sync();
    this.save();
    const { name, url } = remote.record;
    return {
      remote: name,
      url,
      checkpoints: sent.map((one) => one.name),
      unsaved: hasUnsavedWork(store, branch),
      ...(await traffic()),
    };
  }

  /** Call it in the queue. `fetches` says whether to fetch the data too. Only a clone has an `owner`. */
  async pull(transfer: Transfer, fetches: boolean, owner?: Owner): Promise<[PullResult, Catalog]> {
    const [{ store }, { remote, reader }] = [this.workspace, transfer];
    const traffic = await remote.meter();
    await this.connect(remote, transfer.access);
    // Only now, since that may have brought the credentials which it lacks.
    await reader.requester.waitFor(NAMES, this.outline?.all());
    const onClaim = (): void => void ((remote.record.isClaimed = true), this.save());
    const { pulled, warnings, catalog } = await remote.use(async (thread) => {
      const pulling = {
        store,
        reader,
        thread,
        fetcher: this.fetcher,
        machine: this.record.machine.name,
        onClaim,
        beginOutline: owner && this.#outliner.begin.bind(this.#outliner, transfer, owner),
      };
      const pull = new Pull(
        { ...pulling, owner: owner ?? ownerOf(store.view(store.branches.main.head).inode(ROOT)) },
        remote,
      );
      const work = pull.run().then(() => (fetches ? this.fetcher.fetchRest(reader.requester) : undefined));
      await this.#reporting(transfer, traffic, pull, work).finally(() =>
        store.sync().then(() => this.save()),
      );
      return pull;
    });
    const { name, url } = remote.record;
    return [
      {
        remote: name,
        url,
        checkpoints: pulled,
        absentBytes: this.absentBytes,
        warnings,
        ...(await traffic()),
      },
      catalog,
    ];
  }

  /** Call it in the queue, once all that was fetched is on the disk. */
  async release(remote: Remote): Promise<void> {
    await remote.use((thread) => thread.call('release'));
    delete remote.record.isClaimed;
    this.save();
  }

  /** For a clone that is given up. A claim that stays only keeps some data on the remote. */
  async releaseAll(): Promise<void> {
    for (const remote of this.all)
      if (remote.record.isClaimed) await within(ASKING_MS, this.release(remote)).catch(() => {});
  }

  async #reporting(
    { onProgress }: Transfer,
    traffic: Awaited<ReturnType<Remote['meter']>>,
    counts: { done: number; total: number },
    work: Promise<void>,
  ): Promise<void> {
    const report = async (): Promise<void> =>
      onProgress!({ checkpoints: counts.done, totalCheckpoints: counts.total, ...(await traffic()) });
    const timer = onProgress && setInterval(() => void report().catch(() => {}), PROGRESS_MS);
    await work.finally(() => clearInterval(timer));
  }

  /** The file is read at its first use, so that a damaged one stops only the work with remotes. */
  get #state(): { record: RemotesRecord; all: Remote[] } {
    const { folder } = this.workspace;
    if (this.#read) return this.#read;
    const record = readRemotes(folder);
    return (this.#read = {
      record,
      all: record.remotes.map((one) => new Remote(one, record.machine, folder.path)),
    });
  }

  #make(url: string): Remote {
    checkAddress(this.workspace.registry, url);
    const name = unusedName('origin', (one) => this.all.some(({ record }) => record.name === one));
    const record = { name, url, keys: {}, auto: null, settings: {}, seen: [], pushedAt: null };
    return new Remote(record, this.record.machine, this.workspace.folder.path);
  }
}
