/** What the server does for the review page's lists of changes, and for its undo of one hunk. */
import { createHash } from 'node:crypto';
import { LIVE } from '../../api/names.js';
import type { Params } from '../../api/operations/index.js';
import type { ChangeListing, ListedChange } from '../../api/results/index.js';
import { undoHunk, withoutHunk } from '../../history/apply/hunk.js';
import { withOwnLines } from '../../history/apply/own-lines.js';
import { previewOutdated } from '../../history/apply/stamp.js';
import { changesAt, leadsByEdits, namesOf, stateBehind } from '../../history/diff/at-paths.js';
import { bytesOf } from '../../history/diff/content.js';
import { type PathChange, pathOf, sidesOf } from '../../history/diff/diff.js';
import { batchesOf, linesOfEach, MAX_DIFF_BYTES } from '../../history/diff/lines/compare.js';
import { withRenames } from '../../history/diff/renames.js';
import { covers } from '../../history/diff/scope.js';
import { selectChanges } from '../../history/diff/selection.js';
import { SideClasses } from '../../history/diff/side-classes.js';
import { sessionNumber } from '../../history/sessions.js';
import { type Epoch, isFile, NO_SESSION, type SessionNumber, type View } from '../../store/index.js';
import { type ByteString, directoryOf, isText, shownPath, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import { type Call, epochOf, type Handlers, pathIn, queued, stateOf } from './call.js';
import { describeChange, describeWriters } from './describe.js';
import { applyResultOf } from './effects.js';
import { foldOf, modifiedAtOf } from './inspect.js';
import { contextFor } from './undo.js';

/** Up to this many inodes, the whole list comes at once anyway. */
const MANY = 2000;
const FIRST = 100;
/** A change to one of these may change which other paths git ignores. */
const IGNORE_RULES = /(^|\/)(\.gitignore|\.git|\.git\/(index|config|info\/exclude))$/;

type Listed = Omit<ChangeListing, 'state'>;

class Lister {
  readonly #classes: SideClasses;

  constructor(
    private readonly call: Call,
    private readonly views: [from: View, to: View],
    private readonly session: SessionNumber,
    private readonly paths: ByteString[] | null,
  ) {
    const [from, to] = views;
    this.#classes = new SideClasses({ from, to, changes: [], expanded: true }, call.mount.path);
  }

  /** With a session, others' changes come too, uncounted, since an update must know who has written a file. */
  async all(): Promise<Listed> {
    const { call, session, paths } = this;
    const [from, to] = this.views;
    const selection = await selectChanges(
      call.reader,
      from.epoch,
      to.epoch,
      { session: NO_SESSION, paths },
      true,
    );
    const writersOf = (change: PathChange): SessionNumber[] => selection.writers.of(change);
    const [own, others] = [[] as PathChange[], [] as PathChange[]];
    for (const change of selection.changes) {
      (!session || writersOf(change).includes(session) ? own : others).push(change);
      await breathe();
    }
    const narrowed = session
      ? await withOwnLines(call.reader, call.mount.path, { ...selection, changes: own }, session)
      : own;
    const changes = [
      ...(await this.#describe(await withRenames(narrowed), writersOf)),
      ...(await this.#describe(others, writersOf, false)),
    ];
    return { extent: 'all', changes, touched: [] };
  }

  /** Undefined if there are few. With a session, it has only files that nobody else wrote. */
  async first(): Promise<Listed | undefined> {
    const [{ reader }, { views, session }] = [this.call, this];
    const [from, to] = views;
    const inos = await reader.changedBetween(from.epoch, to.epoch);
    if (inos.size <= MANY || !reader.epochs.sees(to.epoch, from.epoch)) return undefined;
    const isShown = (path: ByteString): boolean =>
      this.paths ? covers(this.paths, path) : this.#classes.ofDirectory(directoryOf(path)).kind === 'source';
    const paths = new Set<ByteString>();
    for (const ino of [...inos].slice(0, MANY)) {
      for (const path of namesOf(views, ino).filter(isShown)) paths.add(path);
      if (paths.size >= FIRST) break;
      await breathe();
    }
    const writersOf = (change: PathChange): SessionNumber[] =>
      [
        ...new Set(sidesOf(change).flatMap(({ ino }) => reader.writersBetween(from.epoch, to.epoch, ino))),
      ].filter((writer) => writer >= NO_SESSION);
    const changes = (await changesAt(reader, views, paths)).filter(
      (change) => !session || writersOf(change).join() === String(session),
    );
    return { extent: 'first', changes: await this.#describe(changes, writersOf), touched: [] };
  }

  /** Undefined if what has happened since may have changed more than the paths that it touched. */
  async update(since: Epoch, also: ByteString[]): Promise<Listed | undefined> {
    const [{ reader, workspace }, to] = [this.call, this.views[1].epoch];
    if (!leadsByEdits(reader, since, to)) return undefined;
    const step = await selectChanges(reader, since, to, { session: NO_SESSION, paths: null }, true);
    const touched = step.changes.flatMap((change) => sidesOf(change).map(({ path }) => ({ path, change })));
    if (touched.some(({ path }) => IGNORE_RULES.test(path) || !isText(path))) return undefined;
    const wanted = touched.filter(({ path }) => covers(this.paths, path));
    const changes = await changesAt(
      reader,
      this.views,
      new Set([...wanted.map(({ path }) => path), ...also]),
    );
    return {
      extent: 'touched',
      changes: await this.#describe(await withRenames(changes), () => []),
      touched: wanted.map(({ path, change }) => ({
        path: shownPath(path),
        sessions: describeWriters(workspace.store, step.writers.of(change)),
      })),
    };
  }

  async #describe(
    changes: PathChange[],
    writersOf: (change: PathChange) => SessionNumber[],
    counts = true,
  ): Promise<ListedChange[]> {
    const [listed, counted] = [[] as ListedChange[], new Map<PathChange, ListedChange>()];
    for (const change of changes) {
      const fold = this.paths ? undefined : foldOf(this.#classes, change);
      const one: ListedChange = Object.assign(describeChange(change), {
        ...({ content: 'none', added: 0, removed: 0, timedOut: false } as const),
        sessions: describeWriters(this.call.workspace.store, writersOf(change)),
        modifiedAt: modifiedAtOf(change),
        ignored: sidesOf(change).every((side) => this.#classes.of(side).kind !== 'source'),
        fold: fold && toText(fold),
      });
      listed.push(one);
      if (counts && fold === undefined) counted.set(change, one);
      await breathe();
    }
    for (const batch of batchesOf([...counted.keys()])) {
      for (const [i, { content, added, removed, timedOut }] of (await linesOfEach(batch, false)).entries())
        Object.assign(counted.get(batch[i]!)!, { content, added, removed, timedOut });
      await breathe();
    }
    return listed;
  }
}

/** The live tree becomes a moment, so that the next call finds it still there. */
async function laterState({ mount, reader }: Call): Promise<Epoch> {
  const { store, branch, caches } = mount.served();
  await caches.flushMappedPages();
  mount.moments.seal();
  return reader.pin(store.branches.freeze(branch));
}

async function listChanges(call: Call, params: Params<'listChanges'>): Promise<ChangeListing> {
  const { reader, workspace } = call;
  const from = await epochOf(call, params.from);
  const to = await (params.to === LIVE ? laterState(call) : epochOf(call, params.to));
  const state = stateBehind(reader, to);
  const lister = new Lister(
    call,
    [reader.view(from), reader.view(to)],
    sessionNumber(workspace.store, params.session),
    params.folder === undefined ? null : [pathIn(call, params.folder)],
  );
  const also = (params.also ?? []).map((path) => pathIn(call, path));
  const part = await (params.since
    ? lister.update(params.since as Epoch, also)
    : params.first && lister.first());
  return { ...(part || (await lister.all())), state };
}

/** The file's two versions, as the list of changes counts them. */
async function versionsOf(call: Call, params: Params<'fileSides'>): Promise<(Buffer | undefined)[]> {
  const { reader, workspace, mount } = call;
  const [from, to] = [await epochOf(call, params.from), await epochOf(call, params.to)];
  const [path, session] = [pathIn(call, params.path), sessionNumber(workspace.store, params.session)];
  const former = params.formerPath === undefined ? path : pathIn(call, params.formerPath);
  const selection = await selectChanges(reader, from, to, { session, paths: [path, former] }, true);
  const own = session ? await withOwnLines(reader, mount.path, selection, session) : selection.changes;
  const before = own.find((change) => change.before?.path === former)?.before;
  const after = own.find((change) => change.after && pathOf(change) === path)?.after;
  return [before, after].map((side) => {
    if (!side || !isFile(side.inode)) return undefined;
    if (side.inode.size <= MAX_DIFF_BYTES) return bytesOf(side);
    throw new EpochfsError('INVALID_PATH', `${params.path} is larger than 10 MiB`, 'use `epochfs cat`');
  });
}

export const reviewing = {
  listChanges,

  async fileSides(call, params) {
    const [before, after] = (await versionsOf(call, params)).map((data) => data?.toString('base64'));
    return { before: before ?? null, after: after ?? null };
  },

  revertHunk: queued(async (call, { session, ...params }) => {
    const [context] = contextFor('revert', call, params);
    const [before, after] = await versionsOf(call, { ...params, session });
    if (!before || !after || createHash('sha256').update(after).digest('hex') !== params.digest)
      throw previewOutdated();
    const [target, path] = [stateOf(call, params.from), pathIn(call, params.path)];
    const applied = await undoHunk(context, target, path, [after, withoutHunk(before, after, params)]);
    return { ...applyResultOf(context, applied), droppedTurns: [], headMoved: null };
  }),
} satisfies Partial<Handlers>;
