/** How each journal record changes the state. */
import fs from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../system/errors.js';
import { damaged } from '../errors.js';
import type { Loss } from '../index/layout.js';
import type { JournalRecord, Mutation, RecordOf } from '../journal/records.js';
import type { Recovered } from '../journal/recovery.js';
import { MAIN, NO_SESSION } from '../types.js';
import { Mutator } from './mutator.js';
import { purge } from './purge.js';
import type { State } from './state.js';
import * as transitions from './transitions.js';

/** Apart from a move, one request at most is applied and unanswered when a server dies. The rest is margin. */
const REMEMBERED_REQUESTS = 16;

/** Whether the mutations are a rename from one directory to another. */
function isMove(mutations: readonly Mutation[]): boolean {
  const [first, last] = [mutations[0], mutations.at(-1)];
  return first?.[0] === 'unlink' && last?.[0] === 'link' && first[2] !== last[2];
}

function edit(
  state: State,
  [, id, session, request, time, mutations]: RecordOf<'edit'>,
  payloadPosition: number,
): void {
  const branch = state.editBranch(id);
  if (request !== 0 && branch.requests.push(request) > REMEMBERED_REQUESTS) branch.requests.shift();
  if (request !== 0 && isMove(mutations)) branch.move = request;
  branch.changedAt = time;
  new Mutator(state, branch, session, time, payloadPosition).apply(mutations, 'request');
}

function setMirrors({ mirrors }: State, [, changes]: RecordOf<'mirrors'>): void {
  for (const [id, mirror] of changes) void (mirror ? mirrors.put(id, mirror) : mirrors.delete(id));
}

/** In a copy of the store the file may be missing. Its chunks are then fetched again. */
function addFetched({ chunks }: State, [, name, listings]: RecordOf<'fetched'>): void {
  if (!fs.existsSync(join(chunks.directory, name))) return;
  const pack = chunks.addPack(
    name,
    listings.reduce((sum, listing) => sum + listing[2], 0),
  );
  for (const listing of listings) if (chunks.isAbsent(listing[0])) chunks.place(pack, listing);
}

/** An application calls `between` as it goes. */
export function applyRecord(
  state: State,
  record: JournalRecord,
  payloadPosition: number,
  between?: () => void,
): void {
  if (record[0] === 'edit') return edit(state, record, payloadPosition);
  if (record[0] === 'mirrors') return setMirrors(state, record);
  if (record[0] === 'fetched') return addFetched(state, record);
  state.revision++;
  switch (record[0]) {
    case 'seal':
      if (record[4]) state.epochs.setBoundary(state.branch(record[1]).head, 'writers');
      return transitions.seal(state, state.editBranch(record[1]), record[3], record[2]);
    case 'rollback':
      return transitions.rollBack(state, state.editBranch(record[1]), record);
    case 'apply':
      return transitions.apply(state, state.editBranch(record[1]), record, between);
    case 'moment':
      return transitions.sealMoment(state, state.editBranch(record[1]), record);
    case 'partial-moments':
      return state.moments.markPartial(record[1]);
    case 'delete-moments':
      return state.moments.delete(record[1]);
    case 'name':
      return transitions.nameEpoch(state, record[1]);
    case 'graft':
      return transitions.graft(state, record);
    case 'extend':
      return transitions.extend(state, record);
    case 'shared':
      return state.checkpoints.share(record[1], record[2]);
    case 'exclusions':
      return void (state.editBranch(MAIN).exclusions = record[1]);
    case 'settled':
      return transitions.settle(state.editBranch(record[1]));
    case 'connect':
      return transitions.connect(state, state.editBranch(record[1]), record[2]);
    case 'fork':
      return transitions.openFork(state, record);
    case 'close':
      return transitions.closeFork(state, state.editBranch(record[1]), record);
    case 'delete':
      return transitions.deleteCheckpoints(state, record[1]);
    case 'pin':
      return state.checkpoints.pin(record[1], record[2]);
    case 'handoff':
      return state.checkpoints.attach(record[1], record[2], record[3]);
    case 'session':
      return state.sessions.change(record[1].number, record[1]);
    case 'set-up':
      return transitions.setUpFork(state.editBranch(record[1]), record[2]);
    case 'rules':
      if (record[1] !== NO_SESSION) return state.sessions.change(record[1], { rules: record[2] });
      return void (state.editBranch(MAIN).rules = record[2][0]);
    case 'refusal':
      return state.sessions.addRefusal(record[1], record[2]);
    case 'purge':
      return purge(state, record[1]);
    default:
      throw damaged(`its kind, ${String(record[0])}, is unknown`);
  }
}

/** Applies what was found. What cannot be applied is recorded as a loss, and returned. */
export function replay(state: State, found: Recovered): Loss | undefined {
  let reason = 'a journal record is damaged';
  try {
    if (found.record) return void applyRecord(state, found.record, found.payloadPosition);
  } catch (error) {
    reason = `a journal record cannot be applied: ${messageOf(error)}`;
  }
  const loss = { ino: found.subject, epoch: state.branch(MAIN).head, reason };
  state.recordLoss(found.position, loss);
  return loss;
}
