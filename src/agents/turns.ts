/** The turn logic of every harness. It keeps no state of its own, so a hook may be a new process each time. */
import { type CheckpointInfo, type OpenTurn, type TurnOptions, Workspace } from '../sdk/index.js';
import { codeOf, EpochfsError, toEpochfsError } from '../system/errors.js';
import { epochfsMountAt } from '../system/mounts.js';
import { ancestorsOf } from '../system/processes.js';
import type { AgentEvent, AgentReply, TurnMetadata } from './events.js';
import { noteToModel, problemNotice, startOfPrompt, wentBack } from './wording.js';

/** Less than the time after which any harness gives up on a hook, which some take for a refusal. */
const PATIENCE_MS = 12_000;

interface Turn {
  workspace: Workspace;
  event: AgentEvent & { pid: number };
  /** The session's turn that is under way. */
  open: OpenTurn | undefined;
}

export function turnMetadata(checkpoint: CheckpointInfo | null | undefined): TurnMetadata | undefined {
  const metadata = checkpoint?.metadata as Partial<TurnMetadata> | null | undefined;
  return typeof metadata?.runtime === 'string' ? (metadata as TurnMetadata) : undefined;
}

function notesFor({ event, open }: Turn): TurnOptions {
  const { runtime, type, turnId, tool, success, conversation } = event;
  const metadata: TurnMetadata = { runtime, event: type, turn_id: turnId, tool, success, conversation };
  const ownPrompt = type === 'turn-start' || (type === 'turn-end' && !open?.start?.message);
  const message = ownPrompt ? startOfPrompt(event.prompt ?? '') : open?.start?.message;
  return { message: message || undefined, metadata: { ...event.metadata, ...metadata } };
}

/** Checkpoints protect the files even if nobody's writes can be told apart. */
async function bind({ workspace, event }: Turn): Promise<string | undefined> {
  try {
    await workspace.bind(event.session, event.pid);
    return undefined;
  } catch (error) {
    const { message, hint } = toEpochfsError(error);
    return `epochfs: this session's changes cannot be told from others': ${message}; ${hint}.`;
  }
}

async function startSession(turn: Turn): Promise<AgentReply> {
  const { workspace, event, open } = turn;
  // The whole life of the agent would be one turn of `epochfs run`, and nothing could be undone during it.
  if (open && !turnMetadata(open.start)) await workspace.endTurn(event.session, { message: 'Agent started' });
  const notice = await bind(turn);
  const { name } = await workspace.checkpoint({
    ...notesFor(turn),
    message: 'Session start',
    session: event.session,
    automatic: true,
  });
  return { checkpoint: name, notice };
}

async function startTurn(turn: Turn): Promise<AgentReply> {
  const { workspace, event, open } = turn;
  if (event.turnId !== undefined && turnMetadata(open?.start)?.turn_id === event.turnId) return {};
  const notice = await bind(turn);
  const restored = await workspace.restoredFiles(event.session);
  const { name } = await workspace.beginTurn(event.session, { ...notesFor(turn), pid: event.pid });
  const context = restored.length > 0 ? noteToModel(workspace.path, restored) : undefined;
  return { checkpoint: name, notice, context };
}

async function markTurn(turn: Turn): Promise<AgentReply> {
  return { checkpoint: (await turn.workspace.markTurn(turn.event.session, notesFor(turn)))?.name };
}

/** A turn can end twice: another hook may send the agent back to work. */
async function endTurn(turn: Turn): Promise<AgentReply> {
  if (!turn.open) return markTurn(turn);
  return { checkpoint: (await turn.workspace.endTurn(turn.event.session, notesFor(turn))).name };
}

function parseArguments(text: string): { steps: number | undefined; force: boolean } {
  const words = text.split(/\s+/).filter(Boolean);
  const rest = words.filter((word) => !/^(--)?force$/.test(word));
  if (rest.length > 1 || !/^[1-9]\d{0,5}$/.test(rest[0] ?? '1'))
    throw new EpochfsError('INVALID_ARGUMENT', 'it takes only a number of steps, and --force', 'try again');
  return { steps: rest[0] ? Number(rest[0]) : undefined, force: rest.length < words.length };
}

/** The user can type a command only when the agent rests, so a turn that is still open was interrupted. */
async function goBack(turn: Turn, command: 'undo' | 'redo'): Promise<AgentReply> {
  const { workspace, event, open } = turn;
  const options = { ...parseArguments(event.prompt ?? ''), session: event.session };
  if (open) await endTurn({ ...turn, event: { ...event, type: 'turn-end', prompt: '', success: false } });
  const result = await workspace[command](options).catch((error: unknown) => {
    if (codeOf(error) !== 'SESSION_NOT_FOUND') throw error;
    throw new EpochfsError('NOTHING_TO_DO', 'this session has had no turn yet');
  });
  return { checkpoint: result.target ?? undefined, notice: wentBack(command, result) };
}

const HANDLERS: Record<AgentEvent['type'], (turn: Turn) => Promise<AgentReply>> = {
  'session-start': startSession,
  'turn-start': startTurn,
  'before-tool': markTurn,
  'turn-end': endTurn,
  undo: (turn) => goBack(turn, 'undo'),
  redo: (turn) => goBack(turn, 'redo'),
};

async function dispatch(workspace: Workspace, given: AgentEvent): Promise<AgentReply> {
  // Asking the server would start one.
  if (!epochfsMountAt(workspace.path)) throw new EpochfsError('NOT_MOUNTED', 'not mounted');
  const turns = await workspace.openTurns();
  const pid = given.pid ?? process.pid;
  // A harness that an agent started through its shell is a subagent too.
  const above = ancestorsOf(pid);
  const parent = turns.find((turn) => above.includes(turn.pid) && turnMetadata(turn.start));
  const event = { ...given, pid, session: parent?.session ?? given.session };
  if ((parent || event.subagent) && event.type !== 'before-tool') return {};
  return HANDLERS[event.type]({
    workspace,
    event,
    open: turns.find(({ session }) => session === event.session),
  });
}

async function withinPatience<T>(work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<never>((_, reject) => {
    const message = `the server gave no answer in ${PATIENCE_MS / 1000} s`;
    const expire = (): void =>
      reject(new EpochfsError('SERVER_UNAVAILABLE', message, 'see `epochfs status`'));
    timer = setTimeout(expire, PATIENCE_MS);
  });
  return Promise.race([work, expiry]).finally(() => clearTimeout(timer));
}

/** Records an event. It never rejects and never mounts: what goes wrong is in the reply. */
export async function handleEvent(event: AgentEvent, { home }: { home?: string } = {}): Promise<AgentReply> {
  let workspace: Workspace | undefined;
  try {
    workspace = await Workspace.open(event.directory, { home });
    return await withinPatience(dispatch(workspace, event));
  } catch (cause) {
    const error = toEpochfsError(cause);
    return { failure: error.code, notice: problemNotice(event, error) };
  } finally {
    void workspace?.close();
  }
}
