/** What the server does for diff, log, show and cat. */
import { LIVE } from '../../api/names.js';
import type { Params } from '../../api/operations/index.js';
import type { DiffStat, FileStat, LogEntry } from '../../api/results/index.js';
import { withOwnLines } from '../../history/apply/own-lines.js';
import { type PathChange, sidesOf } from '../../history/diff/diff.js';
import { batchesOf, linesOfEach } from '../../history/diff/lines/compare.js';
import { patchPieces } from '../../history/diff/lines/patch.js';
import { withRenames } from '../../history/diff/renames.js';
import { EVERYTHING, selectChanges, type Selection } from '../../history/diff/selection.js';
import { SideClasses } from '../../history/diff/side-classes.js';
import { formerPath } from '../../history/files/trail.js';
import { nearestPath } from '../../history/nearest-path.js';
import { lineOf, parentOf } from '../../history/refs.js';
import { sessionNumber, startOf } from '../../history/sessions.js';
import { gitHead } from '../../history/vcs/head.js';
import { isDirectory, isFile, isSymlink, type SessionNumber, type View } from '../../store/index.js';
import { type ByteString, directoryOf, toBuffer, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import {
  type Call,
  epochOf,
  type Handlers,
  pathIn,
  pathNotFound,
  pathsIn,
  requireHistory,
  requirePaths,
  startingEpoch,
  stateOf,
} from './call.js';
import { boundedDescriber, describeChanges, describeCheckpoint, describeWriters } from './describe.js';
import { statesOf } from './files.js';

const BLOCK_BYTES = 256 << 10;

async function select(call: Call, params: Params<'diff'>, expand = false): Promise<Selection> {
  const { store, branch } = call.mount.live;
  if ((params.from ?? params.session) === undefined)
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      'it needs a checkpoint or a session to start from',
      'name one',
    );
  const session = sessionNumber(store, params.session);
  const from =
    params.from === undefined
      ? call.reader.pin(startOf(store, branch, session).epoch)
      : await startingEpoch(call, params.from);
  const to = await epochOf(call, params.to ?? LIVE);
  const paths = pathsIn(call, params.paths);
  requirePaths(paths, [call.reader.view(from), call.reader.view(to)], 'in either state');
  const selection = await selectChanges(call.reader, from, to, { session, paths }, expand);
  if (session) selection.changes = await withOwnLines(call.reader, call.mount.path, selection, session);
  return { ...selection, changes: await withRenames(selection.changes) };
}

/** The folded directory that holds all of a change, if one does. */
export function foldOf(classes: SideClasses, change: PathChange): ByteString | undefined {
  const [first, ...others] = sidesOf(change).map(({ path, inode }) => {
    const sorted = classes.ofDirectory(isDirectory(inode) ? path : directoryOf(path));
    return sorted.kind === 'source' ? undefined : sorted.root;
  });
  return others.every((root) => root !== undefined) ? first : undefined;
}

/** `toJSON` gives null for a time that no Date can hold. */
export function modifiedAtOf({ after }: PathChange): string | null {
  return after ? new Date(after.inode.mtime[0] * 1000 + after.inode.mtime[1] / 1e6).toJSON() : null;
}

interface Folded {
  changes: number;
  writers: Set<SessionNumber>;
}

function withChange(folded: Folded = { changes: 0, writers: new Set() }, writers: SessionNumber[]): Folded {
  folded.changes++;
  for (const writer of writers) folded.writers.add(writer);
  return folded;
}

async function statOf(call: Call, selection: Selection, all: boolean): Promise<DiffStat> {
  const classes = new SideClasses(selection, call.mount.path);
  const [shown, folded] = [[] as PathChange[], new Map<ByteString, Folded>()];
  for (const change of selection.changes) {
    const root = all ? undefined : foldOf(classes, change);
    if (root === undefined) shown.push(change);
    else folded.set(root, withChange(folded.get(root), selection.writers.of(change)));
    await breathe();
  }
  const described = describeChanges(call.workspace.store, { ...selection, changes: shown });
  const files: FileStat[] = [];
  for (const batch of batchesOf(shown)) {
    for (const { content, added, removed, timedOut } of await linesOfEach(batch, false)) {
      const change = shown[files.length]!;
      const [modifiedAt, ignored] = [modifiedAtOf(change), classes.ignoredRoots(change).length > 0];
      files.push({ ...described[files.length]!, content, added, removed, timedOut, modifiedAt, ignored });
    }
    await breathe();
  }
  return {
    files,
    folded: [...folded].map(([path, { changes, writers }]) => ({
      path: toText(path),
      changes,
      sessions: describeWriters(call.workspace.store, [...writers]),
    })),
    added: files.reduce((sum, file) => sum + file.added, 0),
    removed: files.reduce((sum, file) => sum + file.removed, 0),
  };
}

function log({ workspace, reader }: Call): LogEntry[] {
  const { store, mounts } = workspace;
  const tips = new Map(mounts.map((mount) => [mount, lineOf(store, mount.live.branch.head).next().value]));
  const describe = boundedDescriber(store);
  return reader.readable().map((checkpoint) => ({
    ...describe(checkpoint),
    epoch: checkpoint.epoch,
    parentEpoch: parentOf(store, checkpoint)?.epoch ?? null,
    fork: store.branches.find(checkpoint.branch)?.fork?.path ?? null,
    heads: mounts.filter((mount) => tips.get(mount) === checkpoint).map(({ path }) => path),
    abandoned:
      !checkpoint.shared?.machine &&
      !mounts.some(({ live }) => store.epochs.sees(live.branch.head, checkpoint.epoch)),
  }));
}

/** The path itself, unless the view lacks it and has the file under an earlier name. */
async function followed(call: Call, view: View, path: ByteString): Promise<ByteString> {
  if (view.resolve(path) !== undefined) return path;
  const states = await statesOf(call, 'moments');
  const former = await formerPath(states, call.mount.live.branch, { state: view.epoch, path });
  if (former !== undefined) call.note(`${toText(path)} was then called ${toText(former)}`);
  return former ?? path;
}

export const inspect = {
  diff: async (call, params) => describeChanges(call.workspace.store, await select(call, params)),

  diffStat: async (call, params) => statOf(call, await select(call, params), params.all ?? false),

  async patch(call, params) {
    const selection = await select(call, params, true);
    const classes = new SideClasses(selection, call.mount.path);
    const named = params.all ? null : (pathsIn(call, params.paths) ?? []);
    const { store, remotes } = call.workspace;
    const sides = store.absent.bytes > 0 ? selection.changes.flatMap(sidesOf) : [];
    // What has been sent cannot be sent again, so nothing may be absent from here on.
    for (const side of sides) classes.of(side);
    await remotes.fetcher.fetch(
      sides.flatMap(({ view, ino }) => store.absent.inFile(view, ino)),
      call.requester,
    );
    for await (const piece of patchPieces(selection.changes, classes, named)) {
      call.requester.check();
      await (call.emit(toBuffer(piece)) ?? breathe());
    }
    return null;
  },

  log,

  async show(call, { ref, all = false }) {
    const { store } = call.workspace;
    const checkpoint = stateOf(call, ref);
    const selection = await selectChanges(
      call.reader,
      parentOf(store, checkpoint)?.epoch ?? checkpoint.epoch,
      checkpoint.epoch,
      EVERYTHING,
    );
    const changes = await statOf(call, { ...selection, changes: await withRenames(selection.changes) }, all);
    return { ...describeCheckpoint(store, checkpoint), gitHead: gitHead(selection.to), changes };
  },

  /** A symbolic link gives its target, and is never followed. */
  async read(call, { ref, path, follow }) {
    const view = call.reader.view(await epochOf(call, ref));
    const then = follow && ref !== LIVE ? await followed(call, view, pathIn(call, path)) : pathIn(call, path);
    const ino = view.resolve(then);
    if (ino === undefined) throw pathNotFound(path, `in ${ref}`, nearestPath(pathIn(call, path), [view]));
    const inode = view.inode(ino);
    if (ref !== LIVE) requireHistory(call, then, inode);
    if (isSymlink(inode)) await call.emit(toBuffer(inode.target));
    else if (!isFile(inode))
      throw new EpochfsError('INVALID_PATH', `${path} is not a regular file in ${ref}`, 'name a file');
    await call.workspace.remotes.fetcher.fetch(call.workspace.store.absent.inFile(view, ino), call.requester);
    const block = Buffer.allocUnsafe(BLOCK_BYTES);
    for (let at = 0; isFile(inode) && at < inode.size; at += BLOCK_BYTES) {
      await (call.emit(block.subarray(0, view.readAt(ino, at, block))) ?? breathe());
    }
    return null;
  },
} satisfies Partial<Handlers>;
