/** The turn logic of every harness. It keeps no state of its own, so a hook may be a new process each time. */
import { readlinkSync, statSync } from 'node:fs';
import type { CheckpointInfo, OpenTurn } from '../../api/results/index.js';
import type { TurnOptions } from '../../sdk/options.js';
import { Workspace } from '../../sdk/workspace.js';
import { codeOf, EpochfsError, tolerating } from '../../system/errors.js';
import { epochfsMountAt, isWithin } from '../../system/mounts.js';
import { ancestorsOf, UNREADABLE } from '../../system/processes.js';
import type { AgentEvent, AgentReply, TurnMetadata } from './events.js';
import {
  type CommandName,
  failedReply,
  noticeOf,
  restoredFilesContext,
  restoredNotice,
  startedBeforeMountNotice,
  startOfPrompt,
  turnOpenError,
} from './messages.js';

/** Less than the time after which any harness gives up on a hook, which some take for a refusal. */
const TIMEOUT_MS = 12_000;

interface EventContext {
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
  const metadata: TurnMetadata = { runtime, event: type, turn_id: turnId, tool, success, conversation };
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

async function startSession(context: EventContext): Promise<AgentReply> {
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
function isUnderWay({ event, open }: EventContext): boolean {
  return event.turnId !== undefined && turnMetadata(open?.start)?.turn_id === event.turnId;
}

async function startTurn(context: EventContext): Promise<AgentReply> {
  const { workspace, event } = context;
  if (isUnderWay(context)) return {};
  const notice = await bind(context);
  const restored = await workspace.restoredFiles(event.session);
  const { name } = await workspace.beginTurn(event.session, { ...turnOptions(context), pid: event.pid });
  const note = restored.length > 0 ? restoredFilesContext(workspace.path, restored) : undefined;
  return { checkpoint: name, notice, context: note };
}

async function markTurn(context: EventContext): Promise<AgentReply> {
  return {
    checkpoint: (await context.workspace.markTurn(context.event.session, turnOptions(context)))?.name,
  };
}

/** Another conversation may have had a shared process since the turn began. */
async function bindAgain(context: EventContext): Promise<AgentReply> {
  if (context.event.shared) await bind(context);
  return {};
}

/** A turn can end well twice: another hook may send the agent back to work. */
async function endTurn(context: EventContext): Promise<AgentReply> {
  const { workspace, event, open } = context;
  if (!open) return event.success === false ? {} : markTurn(context);
  const options = { ...turnOptions(context), cutShort: event.success === false };
  return { checkpoint: (await workspace.endTurn(event.session, options)).name };
}

function parseArguments(text: string): { steps: number | undefined; force: boolean } {
  const words = text.split(/\s+/).filter(Boolean);
  const rest = words.filter((word) => !/^(--)?force$/.test(word));
  if (rest.length > 1 || !/^[1-9]\d{0,5}$/.test(rest[0] ?? '1'))
    throw new EpochfsError('INVALID_ARGUMENT', 'it takes only a number of steps, and --force', 'try again');
  return { steps: rest[0] ? Number(rest[0]) : undefined, force: rest.length < words.length };
}

/** A turn that is still open was interrupted, unless the harness says that the command was typed during it. */
async function undoOrRedo(context: EventContext, command: CommandName): Promise<AgentReply> {
  const { workspace, event, open } = context;
  const options = { ...parseArguments(event.prompt ?? ''), session: event.session };
  if (isUnderWay(context)) throw turnOpenError();
  if (open) {
    const end = { type: 'turn-end', prompt: '', turnId: undefined, success: false } as const;
    await endTurn({ ...context, event: { ...event, ...end } });
  }
  const result = await workspace[command](options).catch((error: unknown) => {
    if (codeOf(error) !== 'SESSION_NOT_FOUND') throw error;
    throw new EpochfsError('NOTHING_TO_DO', 'this session has had no turn yet');
  });
  return { checkpoint: result.target ?? undefined, notice: restoredNotice(command, result) };
}

const HANDLERS: Record<AgentEvent['type'], (context: EventContext) => Promise<AgentReply>> = {
  'session-start': startSession,
  'turn-start': startTurn,
  'before-tool': (context) => bindAgain(context).then(() => markTurn(context)),
  bind: bindAgain,
  'turn-end': endTurn,
  undo: (context) => undoOrRedo(context, 'undo'),
  redo: (context) => undoOrRedo(context, 'redo'),
};

/**
 * The open turns, after ending that of an `epochfs run` that started the harness: it would last for the agent's
 * whole life, and nothing could be undone during it.
 */
async function endEnclosingRun(workspace: Workspace, above: number[]): Promise<OpenTurn[]> {
  const turns = await workspace.openTurns();
  const run = turns.find(
    ({ session, pid, start }) =>
      session === process.env.EPOCHFS_SESSION && above.includes(pid) && !turnMetadata(start),
  );
  if (run) await workspace.endTurn(run.session, { message: 'Agent started' });
  return turns.filter((turn) => turn !== run);
}

async function dispatch(workspace: Workspace, given: AgentEvent): Promise<AgentReply> {
  // Asking the server would start one.
  if (!epochfsMountAt(workspace.path)) throw new EpochfsError('NOT_MOUNTED', 'not mounted');
  const pid = given.pid ?? process.pid;
  const above = ancestorsOf(pid);
  const turns = await endEnclosingRun(workspace, above);
  // A harness that was started during another's turn, as through an agent's shell, is a subagent too.
  const [parent] = above.flatMap((ancestor) => turns.filter((turn) => turn.pid === ancestor));
  const event = { ...given, pid, session: parent?.session ?? given.session };
  if ((parent || event.subagent) && event.type !== 'before-tool' && event.type !== 'bind') {
    if (event.type !== 'undo' && event.type !== 'redo') return {};
    throw new EpochfsError('TURN_OPEN', `this agent works within a turn of session ${event.session}`);
  }
  return HANDLERS[event.type]({
    workspace,
    event,
    open: turns.find(({ session }) => session === event.session),
  });
}

async function withTimeout<T>(work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<never>((_, reject) => {
    const message = `the server gave no answer in ${TIMEOUT_MS / 1000} s`;
    const expire = (): void =>
      reject(new EpochfsError('SERVER_UNAVAILABLE', message, 'see `epochfs status`'));
    timer = setTimeout(expire, TIMEOUT_MS);
  });
  return Promise.race([work, expiry]).finally(() => clearTimeout(timer));
}

/** Records an event. It never rejects and never mounts: what goes wrong is in the reply. */
export async function handleEvent(event: AgentEvent, { home }: { home?: string } = {}): Promise<AgentReply> {
  let workspace: Workspace | undefined;
  try {
    workspace = await Workspace.open(event.directory, { home });
    return await withTimeout(dispatch(workspace, event));
  } catch (error) {
    return failedReply(event, error);
  } finally {
    void workspace?.close();
  }
}
