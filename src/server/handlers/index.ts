/** Checks a request against its operation's declaration, and gives it to the handler. */
import { z } from 'zod';
import type { ServerOperation } from '../../api/operations/index.js';
import { parsed, shapeOf } from '../../api/schemas.js';
import { EpochfsError } from '../../system/errors.js';
import type { Call, Handlers } from './call.js';
import { checkpoints } from './checkpoints.js';
import { files } from './files.js';
import { handoffs } from './handoffs.js';
import { inspect } from './inspect.js';
import { maintenance } from './maintenance.js';
import { mounting } from './mounting.js';
import { floorFor } from './permissions.js';
import { remotes } from './remotes.js';
import { protecting } from './rules.js';
import { sessions } from './sessions.js';
import { space } from './space.js';
import { timelines } from './timeline.js';
import { undoing } from './undo.js';
import { watch } from './watch.js';

const handlers: Handlers = {
  ...mounting,
  ...checkpoints,
  ...undoing,
  ...inspect,
  ...files,
  ...timelines,
  ...sessions,
  ...protecting,
  ...handoffs,
  ...remotes,
  ...space,
  ...maintenance,
  watch,
};

const schemas = new Map<ServerOperation, z.ZodType>();

function isHandled(name: string): name is ServerOperation {
  return Object.hasOwn(handlers, name);
}

export function dispatch(call: Call, name: string, input: unknown): unknown {
  if (!isHandled(name))
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `the server does not know the request '${name}'`,
      'use the epochfs that mounted the workspace',
    );
  if (!schemas.has(name)) schemas.set(name, z.strictObject(shapeOf(name)));
  const params = parsed(schemas.get(name)!, input, 'see `epochfs --help`') as { session?: string };
  const session =
    params.session === undefined ? undefined : call.workspace.store.sessions.named(params.session);
  call.reader.floor = floorFor(call, name);
  if (name !== 'status') call.mount.live.usedAt = performance.now();
  return handlers[name]({ ...call, session }, params as never);
}
