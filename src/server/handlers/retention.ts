/** What the server does for pin, unpin and prune, and when its settings have changed. */
import { deleteCheckpoints } from '../../history/checkpoint.js';
import { anchorsOf, expired, type Rule, ruleInWords } from '../../history/retention.js';
import { sessionNumber } from '../../history/sessions.js';
import type { Params } from '../../api/requests.js';
import type { PruneResult } from '../../api/results/retention.js';
import { type Checkpoint, NO_SESSION } from '../../store/types.js';
import { type Call, checkpointOf, type Methods } from './call.js';
import { describeCheckpoint } from './describe.js';
import { ruleOf } from '../../home/settings.js';

/** A count that was asked for counts within the session. The configured one does not. */
function choose(call: Call, { keep, seconds, session }: Params<'prune'>): [Rule | null, Checkpoint[]] {
  const { store, branch } = call.mount.live;
  const wanted = sessionNumber(store, session);
  const inSession = (checkpoint: Checkpoint): boolean => [NO_SESSION, checkpoint.session].includes(wanted);
  const own = store.state.checkpoints.all().filter((checkpoint) => checkpoint.branch === branch.id);
  const isAsked = (keep ?? seconds) !== undefined;
  const rule = isAsked ? { keep, seconds, coversNamed: true } : ruleOf(call.workspace.policies.read());
  const chosen = rule && expired(isAsked ? own.filter(inSession) : own, rule, anchorsOf(store), Date.now());
  return [rule, chosen?.filter(inSession) ?? []];
}

async function prune(call: Call, params: Params<'prune'>): Promise<PruneResult> {
  const { store } = call.workspace;
  const [rule, chosen] = choose(call, params);
  if (!params.dryRun && chosen.length > 0) {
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

export const retention: Pick<Methods, 'pin' | 'prune' | 'reload'> = {
  pin: (call, { ref, pinned }) =>
    call.workspace.turns.run(async () => {
      const { store } = call.workspace;
      const checkpoint = checkpointOf(call, ref);
      store.commit(['pin', checkpoint.epoch, pinned]);
      await store.journal.sync();
      return describeCheckpoint(store, checkpoint);
    }),

  prune: (call, params) => call.workspace.turns.run(() => prune(call, params)),

  reload({ workspace: { policies } }) {
    policies.review();
    policies.read();
    return null;
  },
};
