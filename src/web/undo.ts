/** Rewind, undo and redo as the HTTP API offers them. */
import type { ApplyResult } from '../api/results/history.js';
import type { Change } from '../api/results/types.js';
import type { Client } from '../sdk/client.js';
import { EpochfsError } from '../system/errors.js';
import type { Action, Outcome, Preview } from './shapes.js';

function outcomeOf({ changes, preview, stamp, ...outcome }: ApplyResult): Outcome {
  return outcome;
}

function apply(client: Client, action: Action, params: object): Promise<ApplyResult> {
  return client.call(action === 'rewind' ? 'revert' : action, params);
}

/** No agent may be at work, whichever session goes back and whatever `force` says. */
export async function goBack(client: Client, action: Action, params: object): Promise<Outcome> {
  const [open] = await client.call('openTurns', {});
  if (open) {
    const message = `turn ${open.turn} of session ${open.session} is still open`;
    throw new EpochfsError('TURN_OPEN', message, 'wait for it to end, or stop the agent');
  }
  return outcomeOf(await apply(client, action, params));
}

/** What a redo costs is whatever was done to its paths after the step back, by anyone. */
async function editedSince(client: Client, { written, deleted }: ApplyResult): Promise<Change[]> {
  const { rewound } = await client.call('timeline', { limit: 1 });
  const affected = new Set([...written, ...deleted]);
  const since = rewound ? await client.call('diff', { from: rewound.to.id }) : [];
  return since.filter(({ path, from = path }) => affected.has(path) || affected.has(from));
}

export async function preview(
  client: Client,
  { action, ...params }: { action: Action; session?: string },
): Promise<Preview> {
  const result = await apply(client, action, { ...params, preview: true });
  const isPlainRedo = action === 'redo' && params.session === undefined;
  return {
    ...outcomeOf(result),
    stamp: result.stamp!,
    overwritten: isPlainRedo ? await editedSince(client, result) : result.overwritten,
    unattributed: action === 'redo' ? [] : result.changes.filter(({ sessions }) => sessions?.includes(null)),
    openTurns: (await client.call('openTurns', {})).map(({ session, turn }) => ({ session, turn })),
  };
}
