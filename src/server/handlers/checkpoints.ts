/** What the server does to take, list, pin and delete checkpoints. */
import { type Rule, ruleInWords } from '../../api/cleanup-rule.js';
import type { Params } from '../../api/operations/index.js';
import type { PruneResult } from '../../api/results/index.js';
import { checkpointNow, deleteCheckpoints, nameMoment, prepareCheckpoint } from '../../history/checkpoint.js';
import { lineOf } from '../../history/refs.js';
import { anchorsOf, expired } from '../../history/retention.js';
import { sessionNumber } from '../../history/sessions.js';
import { saveChangesApart } from '../../history/turn-edges.js';
import { ruleOf } from '../../home/settings.js';
import { type Checkpoint, NO_SESSION } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { EpochfsError } from '../../system/errors.js';
import { parseLifetime } from '../../system/durations.js';
import { meanwhile } from '../../system/tasks.js';
import {
  type Call,
  checkpointOf,
  type Handlers,
  notesOf,
  owningSession,
  pathsIn,
  queued,
  requirePaths,
  stateOf,
} from './call.js';
import { describeCheckpoint, listCheckpoints } from './describe.js';
import { requireOwn, requirePerson } from './permissions.js';

/** A count that was asked for counts within the session. The configured one does not. */
function choose(call: Call, { keep, olderThan, session }: Params<'prune'>): [Rule | null, Checkpoint[]] {
  const seconds = olderThan === undefined ? undefined : parseLifetime(olderThan);
  const { store, branch } = call.mount.live;
  const wanted = sessionNumber(store, session);
  const inSession = (checkpoint: Checkpoint): boolean => [NO_SESSION, checkpoint.session].includes(wanted);
  const own = store.checkpoints.all().filter((checkpoint) => checkpoint.branch === branch.id);
  const isAsked = (keep ?? seconds) !== undefined;
  const rule = isAsked ? { keep, seconds, coversNamed: true } : ruleOf(call.policies.read());
  const anchors = anchorsOf(store, isAsked ? [] : call.workspace.remotes.awaited());
  const chosen = rule && expired(isAsked ? own.filter(inSession) : own, rule, anchors, Date.now());
  return [rule, chosen?.filter(inSession) ?? []];
}

async function prune(call: Call, params: Params<'prune'>): Promise<PruneResult> {
  const { store } = call.workspace;
  const [rule, chosen] = choose(call, params);
  if (!params.dryRun && chosen.length > 0) {
    requireOwn(call, chosen);
    await deleteCheckpoints(store, chosen);
    store.log.info({ checkpoints: chosen.map(({ name }) => name) }, 'pruned');
  }
  return {
    dryRun: params.dryRun ?? false,
    rule: ruleInWords(rule),
    deleted: chosen.map(({ name, kind, createdAt }) => ({
      name,
      kind,
      createdAt: new Date(createdAt).toISOString(),
    })),
  };
}

function deletable(call: Call, { ref, force, wholeName }: Params<'delete'>): Checkpoint {
  const { store, branch } = call.mount.live;
  if (wholeName && !store.checkpoints.namedOn(branch, ref))
    throw new EpochfsError('CHECKPOINT_NOT_FOUND', `no checkpoint is named ${ref}`, 'give its whole name');
  const checkpoint = checkpointOf(call, ref);
  if (!checkpoint.pinned || force) {
    requireOwn(call, [checkpoint]);
    return checkpoint;
  }
  throw new EpochfsError(
    'CHECKPOINT_PINNED',
    `checkpoint '${checkpoint.name}' is pinned`,
    'add --force to delete it',
  );
}

function onlyPaths(call: Call, only: string[] | undefined): ByteString[] | undefined {
  const [paths, { store, head }] = [pathsIn(call, only), call.mount.live];
  if (!paths) return undefined;
  const latest = lineOf(store, head.epoch).next().value ?? head;
  requirePaths(paths, [head, store.view(latest.epoch)], 'now or in the latest checkpoint');
  return paths;
}

export const checkpoints = {
  checkpoint: queued(async (call, { name, at, pin, session, only, automatic, apart, ...notes }) => {
    const live = at === undefined ? call.mount.served() : call.mount.live;
    const paths = onlyPaths(call, only);
    await prepareCheckpoint(live);
    const moment = at === undefined ? undefined : stateOf(call, at);
    call.requester.commit();
    if (apart) saveChangesApart(live.store, live.branch);
    const request = {
      name,
      pin,
      ...notesOf(notes),
      kind: automatic ? 'automatic' : 'named',
      only: paths,
    } as const;
    // A session's checkpoints mark its work in order, so one in the past belongs to none.
    const checkpoint = moment
      ? nameMoment(live.store, moment, request)
      : checkpointNow(live.store, live.branch, { ...request, session: owningSession(call, session) });
    return meanwhile(live.store.sync(), () => ({
      ...describeCheckpoint(live.store, checkpoint),
      warning: call.policies.warning,
    }));
  }),

  list: ({ workspace, mount }, { session }) =>
    listCheckpoints(workspace.store, mount.live.branch).filter(
      (listed) => listed.session === (session ?? listed.session),
    ),

  delete: queued(async (call, params) => {
    const { store } = call.workspace;
    const checkpoint = deletable(call, params);
    const described = describeCheckpoint(store, checkpoint);
    await deleteCheckpoints(store, [checkpoint]);
    store.log.info({ checkpoint: checkpoint.name }, 'deleted');
    return described;
  }),

  pin: queued(async (call, { ref, pinned }) => {
    const { store } = call.workspace;
    const checkpoint = checkpointOf(call, ref);
    if (checkpoint.pinned && !pinned) requirePerson(call, 'take a pin away');
    store.checkpoints.setPinned(checkpoint, pinned);
    await store.sync();
    return describeCheckpoint(store, checkpoint);
  }),

  prune: queued(prune),
} satisfies Partial<Handlers>;
