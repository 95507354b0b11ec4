/** Taking a session's files and its conversation back together. */
import type { ApplyResult } from '../api/results/index.js';
import type { RevertOptions } from '../sdk/options.js';
import type { Workspace } from '../sdk/workspace.js';
import { EpochfsError, messageOf } from '../system/errors.js';
import { turnMetadata } from './hooks/edges.js';
import { findRuntime } from './runtimes/index.js';

export interface RewindResult extends ApplyResult {
  session: string;
  runtime: string;
  /** The command that resumes the forked conversation. Null in a preview, or if there is no fork. */
  resume: string[] | null;
  /** `unsupported` if the harness offers no way to fork from outside. */
  conversation: 'forked' | 'unsupported' | 'failed' | 'preview';
  /** Why the fork failed. */
  problem: string | null;
}

/**
 * Reverts a session's files to the edge of a turn, and forks its conversation there. The files go first, since
 * they may be refused. A fork that then fails is in the result, and can be tried again.
 */
export async function rewind(
  workspace: Workspace,
  ref: string,
  options: Omit<RevertOptions, 'paths'> = {},
): Promise<RewindResult> {
  const checkpoint = await workspace.show(ref, { session: options.session });
  const { name, session, edge } = checkpoint;
  const metadata = turnMetadata(checkpoint);
  if (checkpoint.cutShort && !metadata) {
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `nothing says where the conversation stood at '${name}', because the agent did not report that end`,
      'choose the start of that turn or of the next, or restore files alone with `epochfs revert`',
    );
  }
  if (!metadata || !session || !edge) {
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `checkpoint '${name}' is not at the start or the end of an agent's turn`,
      'choose a before-turn or after-turn checkpoint from `epochfs chain`, or restore files alone with `epochfs revert`',
    );
  }
  if (session !== (options.session ?? session)) {
    const message = `checkpoint '${name}' does not belong to ${options.session}`;
    throw new EpochfsError('SESSION_NOT_FOUND', message, '`epochfs sessions` lists the sessions');
  }
  const { runtime, conversation = {} } = metadata;
  const files = await workspace.revert(name, { ...options, session });
  const result = { ...files, session, runtime, resume: null, problem: null };
  const fork = await findRuntime(runtime)?.fork?.();
  if (!fork) return { ...result, conversation: 'unsupported' };
  if (files.preview) return { ...result, conversation: 'preview' };
  return fork.forkConversation(conversation, edge).then(
    (resume) => ({ ...result, conversation: 'forked', resume }),
    (error: unknown) => ({ ...result, conversation: 'failed', problem: messageOf(error) }),
  );
}
