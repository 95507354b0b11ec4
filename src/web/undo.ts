/** Rewind, undo, redo and merge as the HTTP API offers them: a preview to confirm, and then the action. */
import { Hono } from 'hono';
import { type Input, type OperationName, operations } from '../api/operations/index.js';
import type { ApplyResult } from '../api/results/index.js';
import type { Client } from '../sdk/client.js';
import type { Backend } from './backend.js';
import { bodyOf, forRequest, queryOf } from './requests.js';
import { actionInput, ACTIONS, shaped } from './shaped-routes.js';
import type { Action, Outcome, Preview } from './shapes.js';

/** Nothing goes back through this API while any agent is at work. */
export function whenIdle(name: OperationName): { whenIdle?: true } {
  return 'whenIdle' in operations[name].input ? { whenIdle: true } : {};
}

function outcomeOf({ changes, preview, stamp, ...outcome }: ApplyResult): Outcome {
  return outcome;
}

async function previewOf(client: Client, action: Action, input: Input<'undo'>): Promise<Preview> {
  const result = await client.call(ACTIONS[action] as 'undo', { ...input, preview: true });
  return {
    ...outcomeOf(result),
    stamp: result.stamp!,
    unattributed:
      action === 'rewind' || action === 'undo'
        ? result.changes.filter(({ sessions }) => sessions?.includes(null))
        : [],
    openTurns: (await client.call('openTurns', {})).map(({ session, turn }) => ({ session, turn })),
  };
}

export function undoRoutes(backend: Backend): Hono {
  const actions = Object.keys(ACTIONS) as Action[];
  const app = new Hono().get('/preview', async (c) => {
    const named = actions.find((action) => action === c.req.query('action'));
    const { expect, force, ...shape } = actionInput(named ?? 'undo');
    const { action, ...input } = queryOf<{ action: Action }>(c, {
      ...shaped['GET /preview'].input,
      ...shape,
    });
    return c.json(await forRequest(backend.clientFor(c), c, (own) => previewOf(own, action, input)));
  });
  // A merge is a route as it is declared.
  for (const action of actions.filter((one) => one !== 'merge')) {
    const name = ACTIONS[action] as 'undo';
    app.post(`/${action}`, async (c) => {
      const input = await bodyOf<Input<typeof name>>(c, actionInput(action));
      return c.json(
        outcomeOf(
          await forRequest(backend.clientFor(c), c, (own) => own.call(name, { ...input, ...whenIdle(name) })),
        ),
      );
    });
  }
  return app;
}
