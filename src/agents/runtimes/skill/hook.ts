/** `epochfs hook skill`: the checkpoint that the skill asks a model to take before it changes files. */
import { EpochfsError, messageOf } from '../../../system/errors.js';
import { NO_TAG, tagFor, tagOf } from '../../../system/tags.js';
import { turnMetadata } from '../../hooks/edges.js';
import type { AgentReply } from '../../hooks/events.js';
import { failedReply, startOfPrompt } from '../../hooks/messages.js';
import { enclosingTurns, isMounted, mountAgain, withWorkspace } from '../../own-turn.js';

const HAS_PLUGIN = 'epochfs: a plugin takes the checkpoints here.';

/** A sandbox such as Codex's allows no socket. A session other than that of `epochfs run` then shows a plugin. */
function withoutServer(directory: string, error: unknown): AgentReply {
  const event = { type: 'turn-start', runtime: 'AGENT', directory } as const;
  if (!messageOf(error).includes('connect EPERM')) return failedReply(event, error);
  if (![NO_TAG, tagFor(process.env.EPOCHFS_SESSION ?? '')].includes(tagOf(process.pid)))
    return { notice: HAS_PLUGIN };
  const hint = 'ask the user to let epochfs run outside it, or to set up `epochfs mcp`';
  return failedReply(
    event,
    new EpochfsError('IO_ERROR', 'a sandbox keeps this command from the server', hint),
  );
}

/** It takes none inside a turn that a plugin has opened, and so never doubles that plugin's. */
export function answerHook(request: string): Promise<AgentReply> {
  const directory = process.cwd();
  return withWorkspace<AgentReply>(directory, async (workspace) => {
    if (!isMounted(workspace)) await mountAgain(workspace, true, process.pid);
    const turns = enclosingTurns(await workspace.openTurns());
    const start = turns.find((turn) => turnMetadata(turn.start))?.start;
    if (start) return { checkpoint: start.name, notice: HAS_PLUGIN };
    const message = startOfPrompt(request) || undefined;
    const input = { message, session: turns[0]?.session, automatic: true, apart: true };
    const { name } = await workspace.client.call('checkpoint', input);
    return { checkpoint: name };
  }).catch((error: unknown) => withoutServer(directory, error));
}
