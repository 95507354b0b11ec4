/** What the server does for a file's log, `log --deleted`, recover and blame, and its part of bisect. */
import { LIVE } from '../../api/names.js';
import type { Params } from '../../api/operations/index.js';
import type {
  Blame,
  BlamedLine,
  DeletedPath,
  FileVersion,
  Recovered,
  StateInfo,
} from '../../api/results/index.js';
import { answerTooLarge, MAX_ANSWER_BYTES } from '../../api/limits.js';
import { freeze } from '../../history/checkpoint.js';
import { Classifier } from '../../history/classes.js';
import { MAX_DIFF_BYTES } from '../../history/diff/lines/compare.js';
import { linesIn } from '../../history/diff/lines/origins.js';
import { patchPieces } from '../../history/diff/lines/patch.js';
import { SideClasses } from '../../history/diff/side-classes.js';
import { Authors } from '../../history/files/authors.js';
import { blame } from '../../history/files/blame.js';
import { deletionsOn, folded } from '../../history/files/deleted.js';
import { findRecovery, recover, requireAbsent } from '../../history/files/recover.js';
import { type Grain, States } from '../../history/files/states.js';
import { sideAt } from '../../history/files/trail.js';
import { type Version, versionsOf } from '../../history/files/versions.js';
import { isPartial } from '../../history/moments/resolve.js';
import { nearestPath } from '../../history/nearest-path.js';
import { idOf, stateAt } from '../../history/refs.js';
import { type Epoch, isDirectory, isFile, NO_EPOCH, NO_SESSION, type Time } from '../../store/index.js';
import { isAtOrBelow, toBuffer, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { suggesting } from '../../system/nearest.js';
import { breathe } from '../../system/tasks.js';
import { type Call, epochOf, type Handlers, pathIn, pathNotFound, queued, requireHistory } from './call.js';
import { boundedDescriber, describeChange, describeWriters, fileTypeOf } from './describe.js';
import { callerOf, protectionFor, refuseProtected } from './permissions.js';

/** Each line repeats its turn's prompt. */
const PROMPT_LENGTH = 200;
const MAX_NAMED = 20;

/** The present is a moment too, unless they are off. */
async function statesOf({ mount, reader }: Call, grain: Grain): Promise<States> {
  if (!mount.isMounted) return new States(reader, grain);
  await mount.live.caches.flushMappedPages();
  mount.moments.seal();
  return new States(reader, grain, await freeze(mount.live, reader));
}

function isoOf([seconds, nanoseconds]: Time): string {
  return new Date(seconds * 1000 + Math.floor(nanoseconds / 1e6)).toISOString();
}

function describeState({ reader }: Call, epoch: Epoch): StateInfo {
  const state = stateAt(reader, epoch);
  const time = new Date(state?.createdAt ?? Date.now()).toISOString();
  return { ref: state ? idOf(state) : LIVE, name: state?.name ?? LIVE, time };
}

async function patchOf({ reader, mount }: Call, { change, state, earlier }: Version): Promise<string> {
  if (change.before?.inode.dropped) return '';
  const [from, to] = [
    change.before?.view ?? reader.view(earlier.state || state),
    change.after?.view ?? reader.view(state),
  ];
  const classes = new SideClasses({ from, to, changes: [change], expanded: true }, mount.path);
  let patch = '';
  for await (const piece of patchPieces([change], classes, null)) patch += piece;
  return toBuffer(patch).toString();
}

async function fileLog(call: Call, params: Params<'fileLog'>): Promise<FileVersion[]> {
  const [{ store, branch, head }, path] = [call.mount.live, pathIn(call, params.path)];
  if (path === '')
    throw new EpochfsError('INVALID_PATH', 'that is the workspace itself', 'name a file in it');
  requireHistory(call, path, sideAt(head, path)?.inode);
  const versions = await versionsOf(
    await statesOf(call, params.moments ? 'moments' : 'checkpoints'),
    branch,
    path,
  );
  if (versions.length === 0)
    throw new EpochfsError(
      'PATH_NOT_FOUND',
      `${params.path} has never existed in a state that is kept, and does not now`,
      suggesting(nearestPath(path, [head]), 'check the path'),
    );
  const [authors, describe, described] = [
    new Authors(call.reader),
    boundedDescriber(store),
    [] as FileVersion[],
  ];
  let bytes = 0;
  for (const version of versions) {
    const { change, checkpoint, state, earlier } = version;
    const [{ ref, time }, { ino }] = [describeState(call, state), (change.after ?? change.before)!];
    const writers = call.reader
      .writersBetween(earlier.state, state, ino)
      .filter((writer) => writer >= NO_SESSION);
    const patch = params.patch ? await patchOf(call, version) : undefined;
    if ((bytes += patch?.length ?? 0) > MAX_ANSWER_BYTES / 4) throw answerTooLarge();
    described.push({
      checkpoint: checkpoint ? describe(checkpoint) : null,
      ref,
      previous: earlier.state === NO_EPOCH ? null : describeState(call, earlier.state).ref,
      time: change.after ? isoOf(change.after.inode.ctime) : time,
      author: authors.of(version),
      change: {
        ...describeChange(change),
        sessions: describeWriters(store, writers.length > 0 ? writers.sort((a, b) => a - b) : [NO_SESSION]),
      },
      size: change.after?.inode.size ?? null,
      patch,
    });
    await breathe();
  }
  return described;
}

async function deleted(call: Call, { path, all }: Params<'deleted'>): Promise<DeletedPath[]> {
  const [{ reader, mount }, below] = [call, path === undefined ? '' : pathIn(call, path)];
  const states = await statesOf(call, 'moments');
  const present = reader.view(states.present ?? (await freeze(mount.live, reader)));
  const deletions = (await deletionsOn(states, mount.live.branch, present)).filter((one) =>
    isAtOrBelow(below, one.path),
  );
  const [authors, listed] = [new Authors(reader), [] as DeletedPath[]];
  let classes: [Epoch, Classifier] | undefined;
  for (const [deletion, files] of folded(deletions)) {
    await breathe();
    const { view, inode, path: formerPath } = deletion.before!;
    if (classes?.[0] !== view.epoch) classes = [view.epoch, new Classifier([view, present], mount.path)];
    const found = classes[1].classify(formerPath, isDirectory(inode));
    if (inode.dropped || (!all && found.kind !== 'source' && found.root !== formerPath)) continue;
    listed.push({
      path: toText(deletion.path),
      type: fileTypeOf(inode),
      files,
      size: isDirectory(inode) ? null : inode.size,
      ref: describeState(call, view.epoch).ref,
      time: describeState(call, deletion.state).time,
      author: deletion.state === view.epoch ? null : authors.of(deletion),
    });
  }
  return listed;
}

async function recoverPath(call: Call, params: Params<'recover'>): Promise<Recovered> {
  const [live, path, protection] = [call.mount.served(), pathIn(call, params.path), protectionFor(call)];
  requireAbsent(live.head, path);
  const { recovery, lost } = await findRecovery(await statesOf(call, 'moments'), live, path);
  refuseProtected(
    call,
    [...recovery].flatMap(([at, { inode }]) => (protection?.covers(at, isDirectory(inode)) ? at : [])),
  );
  await live.caches.flushMappedPages();
  await recover(live, recovery, callerOf(call)?.number ?? NO_SESSION, call.requester);
  if (lost.length > 0)
    call.note(
      `left out, since the last version is not kept: ${lost.slice(0, MAX_NAMED).map(toText).join(', ')}${lost.length > MAX_NAMED ? ' and more' : ''}`,
    );
  const { view, inode } = recovery.get(path)!;
  const { ref, time } = describeState(call, view.epoch);
  const files = [...recovery.values()].filter((side) => !isDirectory(side.inode)).length;
  return { path: toText(path), type: fileTypeOf(inode), files, ref, time };
}

async function blameFile(call: Call, params: Params<'blame'>): Promise<Blame> {
  const [{ reader }, path] = [call, pathIn(call, params.path)];
  const kept = await statesOf(call, 'boundaries');
  const state = (params.ref === LIVE && kept.present) || (await epochOf(call, params.ref));
  const side = sideAt(reader.view(state), path);
  const where = params.ref === LIVE ? 'now' : `in ${params.ref}`;
  if (!side) throw pathNotFound(params.path, where, nearestPath(path, [reader.view(state)]));
  requireHistory(call, path, side.inode);
  const texts =
    isFile(side.inode) && side.inode.size <= MAX_DIFF_BYTES && linesIn(side.view.content(side.ino));
  if (!texts)
    throw new EpochfsError(
      'INVALID_PATH',
      `${toText(path) || '.'} is not a text file of up to 10 MiB`,
      'name one',
    );
  const [lines, named] = [new Array<BlamedLine>(texts.length), new States(reader, 'moments', state)];
  for (const { author, time, lines: numbers, state: first } of await blame(
    kept,
    new Authors(reader),
    { state, path },
    texts.length,
  )) {
    // No REF names a boundary.
    const { ref } = describeState(call, reader.epochs.sees(state, first) ? named.first(first, state) : first);
    const shared = {
      ...author,
      prompt: author.prompt?.slice(0, PROMPT_LENGTH) ?? null,
      ref,
      time: isoOf(time),
    };
    for (const at of numbers) lines[at] = { line: at + 1, text: texts[at]!, ...shared };
  }
  return { path: toText(path), lines };
}

/** One that does not differ from the one before it is left out. */
async function statesBetween(call: Call, { from, to, moments }: Params<'states'>): Promise<StateInfo[]> {
  const { reader } = call;
  const [first, last] = [await epochOf(call, from), await epochOf(call, to)];
  if (!reader.epochs.sees(last, first))
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `${to} does not descend from ${from}`,
      'name the earlier one first; `epochfs log` draws the lines',
    );
  const [states, found] = [new States(reader, moments ? 'moments' : 'checkpoints', last), [first]];
  let hasChanged = false;
  for (const epoch of reader.epochs.between(first, last).reverse()) {
    hasChanged ||= reader.epochs.hasChanges(epoch);
    if (!hasChanged || !states.has(epoch) || isPartial(reader, epoch)) continue;
    found.push(epoch);
    hasChanged = false;
  }
  const now = { ref: LIVE, name: LIVE, time: new Date().toISOString() };
  return found.map((epoch) =>
    to === LIVE && epoch === last && !reader.checkpoints.at(epoch) ? now : describeState(call, epoch),
  );
}

export const files = {
  fileLog,
  deleted,
  recover: queued(recoverPath),
  blame: blameFile,
  states: statesBetween,
} satisfies Partial<Handlers>;
