/** What each event of a harness does to its session's turn. */
import { readlinkSync, statSync } from 'node:fs';
import type { Change, CheckpointInfo, OpenTurn } from '../../api/results/index.js';
import type { TurnOptions } from '../../sdk/options.js';
import type { Workspace } from '../../sdk/workspace.js';
import { tolerating } from '../../system/errors.js';
import { isWithin } from '../../system/mounts.js';
import { UNREADABLE } from '../../system/processes.js';
import type { AgentEvent, AgentReply, TurnMetadata } from './events.js';
import { noticeOf, restoredFilesContext, startedBeforeMountNotice, startOfPrompt } from './messages.js';

export interface EventContext {
  workspace: Workspace;
  event: AgentEvent & { pid: number };
  /** The session's turn that is under way. */
  open: OpenTurn | undefined;
}

export function turnMetadata(checkpoint: CheckpointInfo | null | undefined): TurnMetadata | undefined {
  const metadata = checkpoint?.metadata as Partial<TurnMetadata> | null | undefined;
  return typeof metadata?.runtime === 'string' ? (metadata as TurnMetadata) : undefined;
}

function turnOptions({ event, open }: EventContext): TurnOptions {
  const { runtime, type, turnId, tool, success, conversation } = event;
  const waiting = event.waiting || undefined;
  const metadata: TurnMetadata = {
    runtime,
    event: type,
    turn_id: turnId,
    tool,
    success,
    waiting,
    conversation,
  };
  const ownPrompt = type === 'turn-start' || (type === 'turn-end' && !open?.start?.message);
  const message = ownPrompt ? startOfPrompt(event.prompt ?? '') : open?.start?.message;
  return { message: message || undefined, metadata: { ...event.metadata, ...metadata } };
}

/** A process that stood in the directory before it was mounted still has the one underneath. */
function cwdIsBeneathMount({ workspace, event }: EventContext): boolean {
  const link = `/proc/${event.pid}/cwd`;
  const differs = (): boolean => {
    const path = readlinkSync(link);
    return isWithin(workspace.path, path) && statSync(link).dev !== statSync(path).dev;
  };
  return !event.shared && tolerating(UNREADABLE, differs) === true;
}

/** Returns what the user must know. Checkpoints protect the files even if nobody's writes can be told apart. */
async function bind(context: EventContext): Promise<string | undefined> {
  const { workspace, event } = context;
  try {
    await workspace.bind(event.session, event.pid, { alone: event.shared });
    return cwdIsBeneathMount(context) ? startedBeforeMountNotice(event) : undefined;
  } catch (error) {
    return noticeOf(error, "this session's changes cannot be told from others'");
  }
}

export async function startSession(context: EventContext): Promise<AgentReply> {
  const { workspace, event } = context;
  const notice = await bind(context);
  const { name } = await workspace.client.call('checkpoint', {
    ...turnOptions(context),
    message: 'Session start',
    session: event.session,
    automatic: true,
    apart: true,
  });
  return { checkpoint: name, notice };
}

/** Whether the event belongs to the open turn, by the harness's own id. */
export function isUnderWay({ event, open }: EventContext): boolean {
  return event.turnId !== undefined && turnMetadata(open?.start)?.turn_id === event.turnId;
}

/** The checkpoints of the session's latest turn, oldest first. */
async function latestTurn({ workspace, event }: EventContext): Promise<CheckpointInfo[]> {
  const all = await workspace.list({ session: event.session });
  const latest = all.findLast(({ turn }) => turn)?.turn;
  return all.filter(({ turn }) => turn && turn === latest);
}

/** The checkpoint at which the agent stopped, if its open turn has been waiting for subagents since. */
export async function waitingSince(context: EventContext): Promise<CheckpointInfo | undefined> {
  if (!context.open) return undefined;
  const stop = (await latestTurn(context)).findLast((one) => one.edge || turnMetadata(one)?.waiting);
  return stop?.edge ? undefined : stop;
}

async function followTranscript({ workspace, event: { session, endRecord } }: EventContext): Promise<void> {
  if (endRecord) await workspace.client.call('followTranscript', { ...endRecord, session });
}

/** A turn that only waits for subagents has come to a proper end. The server cuts any other short. */
async function beginTurn(context: EventContext): Promise<CheckpointInfo> {
  const { workspace, event } = context;
  const stop = await waitingSince(context);
  const metadata = { ...turnMetadata(stop), waiting: undefined };
  if (stop) await workspace.endTurn(event.session, { message: stop.message ?? undefined, metadata });
  return workspace.beginTurn(event.session, { ...turnOptions(context), pid: event.pid });
}

async function repeatsStart(context: EventContext): Promise<boolean> {
  const { ambiguous, turnId } = context.event;
  if (!ambiguous || turnId === undefined) return false;
  return (await latestTurn(context)).some(
    (one) => one.edge === 'start' && turnMetadata(one)?.turn_id === turnId,
  );
}

/** Work that follows an undo must not join the turn that was undone. */
async function resumeTurn(context: EventContext, restored: Change[]): Promise<CheckpointInfo | null> {
  const { workspace, event } = context;
  if (restored.length > 0 || !(event.resumes || (await repeatsStart(context)))) return null;
  return workspace.client.call('resumeTurn', { session: event.session, pid: event.pid });
}

export async function startTurn(context: EventContext): Promise<AgentReply> {
  const { workspace, event } = context;
  if (isUnderWay(context)) return {};
  const notice = await bind(context);
  const restored = await workspace.restoredFiles(event.session);
  const { name } = (await resumeTurn(context, restored)) ?? (await beginTurn(context));
  await followTranscript(context);
  const note = restored.length > 0 ? restoredFilesContext(workspace.path, restored) : undefined;
  return { checkpoint: name, notice, context: note };
}

export async function markTurn(context: EventContext): Promise<AgentReply> {
  return {
    checkpoint: (await context.workspace.markTurn(context.event.session, turnOptions(context)))?.name,
  };
}

/** Another conversation may have had a shared process since the turn began, and another hook may have prolonged the turn. */
export async function prepareForTool(context: EventContext): Promise<EventContext> {
  const { workspace, event, open } = context;
  if (event.shared) await bind(context);
  if (open || !event.resumes) return context;
  const start = await resumeTurn(context, await workspace.restoredFiles(event.session));
  if (!start) return context;
  await followTranscript(context);
  return { ...context, open: { session: event.session, turn: start.turn!, pid: event.pid, start } };
}

/**
 * A turn can end well more than once: another hook may send the agent back to work, and a subagent may outlast it.
 * A subagent does not know where the conversation stands, so its end says what the last one did.
 */
async function endAgain(context: EventContext): Promise<AgentReply> {
  const { workspace, event } = context;
  if (event.success === false) return {};
  const last = (await latestTurn(context)).findLast(({ edge }) => edge === 'end');
  if (!last) return event.subagent ? {} : markTurn(context);
  if ((await workspace.restoredFiles(event.session)).length > 0) return {};
  const { name } = await workspace.client.call('endTurn', {
    session: event.session,
    message: last.message ?? undefined,
    ...(event.subagent
      ? { metadata: last.metadata, cutShort: last.cutShort }
      : { metadata: turnOptions(context).metadata }),
    again: true,
  });
  return { checkpoint: name };
}

async function isFalseEnd(context: EventContext): Promise<boolean> {
  if (!context.event.ambiguous) return false;
  return (context.event.turnId !== undefined && !isUnderWay(context)) || !!(await waitingSince(context));
}

export async function endTurn(context: EventContext): Promise<AgentReply> {
  const { workspace, event, open } = context;
  if (!open) return endAgain(context);
  if (event.subagent || (await isFalseEnd(context))) return {};
  const input = { ...turnOptions(context), session: event.session };
  const taken = await (event.waiting
    ? workspace.client.call('markTurn', { ...input, waiting: true })
    : workspace.client.call('endTurn', { ...input, cutShort: event.success === false }));
  return { checkpoint: taken?.name };
}
