/** `epochfs hook skill`: the checkpoint that the skill asks a model to take before it changes files. */
import { EpochfsError } from '../system/errors.js';
import { epochfsMountAt } from '../system/mounts.js';
import type { AgentReply } from './events.js';
import { enclosingTurns, withWorkspace } from './own-turn.js';
import { turnMetadata } from './turns.js';
import { failedReply, startOfPrompt } from './wording.js';

/** It takes none inside a turn that a plugin has opened, and so never doubles that plugin's. */
export function skillCheckpoint(request: string): Promise<AgentReply> {
  const directory = process.cwd();
  return withWorkspace<AgentReply>(directory, async (workspace) => {
    if (!epochfsMountAt(workspace.path)) throw new EpochfsError('NOT_MOUNTED', 'not mounted');
    const turns = enclosingTurns(await workspace.openTurns());
    const start = turns.find((turn) => turnMetadata(turn.start))?.start;
    if (start) return { checkpoint: start.name, notice: 'epochfs: a plugin takes the checkpoints here.' };
    const message = startOfPrompt(request) || undefined;
    const { name } = await workspace.checkpoint({ message, session: turns[0]?.session, automatic: true });
    return { checkpoint: name };
  }).catch((error: unknown) => failedReply({ type: 'turn-start', runtime: 'AGENT', directory }, error));
}
