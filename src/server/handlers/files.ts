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
import { findRecovery, recover } from '../../history/files/recover.js';
import { isEditorScratch } from '../../history/files/scratch.js';
import { type Grain, States } from '../../history/files/states.js';
import { sideAt } from '../../history/files/trail.js';
import { type Version, versionsOf } from '../../history/files/versions.js';
import { isPartial, timeOf } from '../../history/moments/resolve.js';
import { nearestPath } from '../../history/nearest-path.js';
import { idOf, stateAt } from '../../history/refs.js';
import { type Epoch, isDirectory, isFile, NO_EPOCH, NO_SESSION, type Time } from '../../store/index.js';
import { type ByteString, isAtOrBelow, toBuffer, toText } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { suggesting } from '../../system/nearest.js';
import { breathe } from '../../system/tasks.js';
import {
  type Call,
  epochOf,
  type Handlers,
  pathIn,
  pathNotFound,
  queued,
  requireHistory,
  startingEpoch,
} from './call.js';
import { boundedDescriber, describeChange, describeWriters, fileTypeOf } from './describe.js';
import { callerOf, protectionFor, refuseProtected } from './permissions.js';

/** Each line repeats its turn's prompt. */
const PROMPT_LENGTH = 200;
const MAX_NAMED = 20;
/** A moment is sealed within this time of a change. */
const SEALED_MS = 2000;

/** The present is a moment too, unless they are off. */
export async function statesOf({ mount, reader }: Call, grain: Grain): Promise<States> {
  if (!mount.isMounted) return new States(reader, grain);
  await mount.live.caches.flushMappedPages();
  mount.moments.seal();
  return new States(reader, grain, await freeze(mount.live, reader));
}

/** When a state's file was written. It is the time of the first moment that has it, so that as a REF it means that version. */
function writtenAt({ reader: { moments }, mount }: Call, state: Epoch, [seconds, nanoseconds]: Time): string {
  const written = seconds * 1000 + Math.floor(nanoseconds / 1e6);
  const moment = moments.at(state) ?? moments.on(mount.live.branch).find(({ epoch }) => epoch > state);
  const sealed = moment ? timeOf(moment) : written;
  return new Date(Math.abs(sealed - written) <= SEALED_MS ? sealed : written).toISOString();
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

function standingOf(states: States, present: Epoch, state: Epoch): FileVersion['standing'] {
  if (states.reader.epochs.sees(present, state)) return 'current';
  return states.isPulled(state) ? 'elsewhere' : 'abandoned';
}

async function fileLog(call: Call, params: Params<'fileLog'>): Promise<FileVersion[]> {
  const [{ store, branch, head }, path] = [call.mount.live, pathIn(call, params.path)];
  if (path === '')
    throw new EpochfsError('INVALID_PATH', 'that is the workspace itself', 'name a file in it');
  requireHistory(call, path, sideAt(head, path)?.inode);
  const states = await statesOf(call, params.moments ? 'moments' : 'checkpoints');
  const versions = await versionsOf(states, branch, path);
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
      time: change.after ? writtenAt(call, state, change.after.inode.ctime) : time,
      author: authors.of(version),
      standing: standingOf(states, states.present ?? branch.head, state),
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
  if (deletions.length === 0 && present.resolve(below) === undefined)
    throw pathNotFound(
      toText(below),
      'now, and nothing that is kept was deleted there',
      nearestPath(below, [present]),
    );
  const [authors, listed] = [new Authors(reader), [] as DeletedPath[]];
  let classes: [Epoch, Classifier] | undefined;
  for (const [deletion, files] of folded(deletions)) {
    await breathe();
    const { view, inode, path: formerPath } = deletion.before!;
    if (classes?.[0] !== view.epoch) classes = [view.epoch, new Classifier([view, present], mount.path)];
    const found = classes[1].classify(formerPath, isDirectory(inode));
    const isNoise =
      (found.kind !== 'source' && found.root !== formerPath) ||
      (!isDirectory(inode) && isEditorScratch(formerPath));
    if (inode.dropped || (isNoise && !all)) continue;
    listed.push({
      path: toText(deletion.path),
      type: fileTypeOf(inode),
      files,
      size: isDirectory(inode) ? null : inode.size,
      ref: describeState(call, view.epoch).ref,
      time: describeState(call, deletion.state).time,
      author: deletion.state === view.epoch ? null : authors.of(deletion),
      abandoned: !reader.epochs.sees(present.epoch, deletion.state),
    });
  }
  return listed;
}

function someOf(paths: ByteString[]): string {
  return `${paths.slice(0, MAX_NAMED).map(toText).join(', ')}${paths.length > MAX_NAMED ? ' and more' : ''}`;
}

async function recoverPath(call: Call, params: Params<'recover'>): Promise<Recovered> {
  const [live, path, protection] = [call.mount.served(), pathIn(call, params.path), protectionFor(call)];
  const recovery = await findRecovery(await statesOf(call, 'moments'), live, path);
  const { sides, top, whole, lost, earlier } = recovery;
  refuseProtected(
    call,
    [...sides].flatMap(([at, { inode }]) => (protection?.covers(at, isDirectory(inode)) ? at : [])),
  );
  await live.caches.flushMappedPages();
  await recover(live, recovery, callerOf(call)?.number ?? NO_SESSION, call.requester);
  if (lost.length > 0) call.note(`left out, since the last version is not kept: ${someOf(lost)}`);
  if (earlier.length > 0)
    call.note(
      `left out what had been deleted earlier, such as ${someOf(earlier)}; \`epochfs log --deleted\` lists all of it`,
    );
  const { ref, time } = describeState(call, whole.epoch);
  const files = [...sides.values()].filter((side) => !isDirectory(side.inode)).length;
  return { path: toText(path), type: fileTypeOf(top.inode), files, ref, time };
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
      time: writtenAt(call, first, time),
    };
    for (const at of numbers) lines[at] = { line: at + 1, text: texts[at]!, ...shared };
  }
  return { path: toText(path), lines };
}

/** One that does not differ from the one before it is left out. */
async function statesBetween(call: Call, { from, to, moments }: Params<'states'>): Promise<StateInfo[]> {
  const { reader } = call;
  const [first, last] = [await startingEpoch(call, from), await epochOf(call, to)];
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
