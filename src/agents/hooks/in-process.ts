/** The channel of a harness that runs on Node.js, and so can call the SDK itself. */
import { sessionFor, withWorkspace } from '../own-turn.js';
import type { Channel } from './reporter.js';
import { handleEvent } from './turns.js';

export const inProcess: Channel = {
  send: (event) => handleEvent({ ...event, session: sessionFor(event.session) }),
  // Whatever stops this was reported when the turn began.
  bind: ({ directory, session, shared }) =>
    withWorkspace(directory, (workspace) =>
      workspace.bind(sessionFor(session), process.pid, { alone: shared }),
    ).catch(() => {}),
};
