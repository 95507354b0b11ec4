/** Handles the events of every harness. It keeps no state of its own, so a hook may be a new process each time. */
import type { Input } from '../../api/operations/index.js';
import type { OpenTurn } from '../../api/results/index.js';
import { Workspace } from '../../sdk/workspace.js';
import { codeOf, EpochfsError } from '../../system/errors.js';
import { ancestorsOf } from '../../system/processes.js';
import { isMounted, mountAgain } from '../own-turn.js';
import {
  endTurn,
  type EventContext,
  isUnderWay,
  markTurn,
  prepareForTool,
  startSession,
  startTurn,
  turnMetadata,
  waitingSince,
} from './edges.js';
import type { AgentEvent, AgentReply } from './events.js';
import { noteEvent } from './last-event.js';
import { COMMAND_FLAGS, type CommandName, failedReply, restoredNotice, turnOpenError } from './messages.js';

/** Less than the time after which any harness gives up on a hook, which some take for a refusal. */
const TIMEOUT_MS = 12_000;

function parseArguments(
  text: string,
  flags: string[],
): Pick<Input<'undo'>, 'steps' | 'force' | 'markers' | 'git'> {
  const words = text.split(/\s+/).filter(Boolean);
  const flagOf = (word: string): string | undefined => flags.find((flag) => word.replace(/^--/, '') === flag);
  const rest = words.filter((word) => !flagOf(word));
  if (rest.length > 1 || !/^[1-9]\d{0,5}$/.test(rest[0] ?? '1'))
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `it takes only a number of steps, and --${flags.join(', --')}`,
      'try again',
    );
  const given = words.flatMap((word) => flagOf(word) ?? []).map((flag) => [flag, true] as const);
  return { steps: rest[0] ? Number(rest[0]) : undefined, ...Object.fromEntries(given) };
}

/**
 * A turn that is still open was interrupted, unless it waits for subagents, or the harness says that the command was
 * typed during it.
 */
async function undoOrRedo(context: EventContext, command: CommandName): Promise<AgentReply> {
  const { workspace, event, open } = context;
  const options = { ...parseArguments(event.prompt ?? '', COMMAND_FLAGS[command]), session: event.session };
  if (isUnderWay(context)) throw turnOpenError();
  if (!options.force && (await waitingSince(context)))
    throw new EpochfsError('TURN_OPEN', 'a subagent is still at work', 'stop it, or wait, or add --force');
  if (open) {
    const end = { type: 'turn-end', prompt: '', turnId: undefined, success: false } as const;
    await endTurn({ ...context, event: { ...event, ...end } });
  }
  const result = await workspace[command](options).catch((error: unknown) => {
    if (codeOf(error) !== 'SESSION_NOT_FOUND') throw error;
    throw new EpochfsError('NOTHING_TO_DO', 'this session has had no turn yet');
  });
  return { checkpoint: result.target ?? undefined, notice: restoredNotice(command, result, options.git) };
}

const HANDLERS: Record<AgentEvent['type'], (context: EventContext) => Promise<AgentReply>> = {
  'session-start': startSession,
  'turn-start': startTurn,
  'before-tool': (context) => prepareForTool(context).then(markTurn),
  bind: (context) => prepareForTool(context).then(() => ({})),
  'turn-end': endTurn,
  undo: (context) => undoOrRedo(context, 'undo'),
  redo: (context) => undoOrRedo(context, 'redo'),
};

/**
 * The open turns, after ending that of an `epochfs run` that started the harness: it would last for the agent's
 * whole life, and nothing could be undone during it.
 */
async function endEnclosingRun(
  workspace: Workspace,
  turns: OpenTurn[],
  above: number[],
): Promise<OpenTurn[]> {
  const run = turns.find(
    ({ session, pid, start }) =>
      session === process.env.EPOCHFS_SESSION && above.includes(pid) && !turnMetadata(start),
  );
  if (run) await workspace.client.call('yieldTurn', { session: run.session, pid: run.pid });
  return turns.filter((turn) => turn !== run);
}

async function dispatch(workspace: Workspace, given: AgentEvent): Promise<AgentReply> {
  const pid = given.pid ?? process.pid;
  // With nothing awaited first, the server is at work while the timers are made, which is slow the first time.
  if (!isMounted(workspace))
    await mountAgain(workspace, given.type === 'session-start' || given.type === 'turn-start', pid);
  const all = await workspace.openTurns();
  const above = all.some((turn) => turn.pid !== pid) ? ancestorsOf(pid) : [];
  const turns = await endEnclosingRun(workspace, all, above);
  // A harness that was started during another's turn, as through an agent's shell, is a subagent too.
  const [parent] = above.flatMap((ancestor) => turns.filter((turn) => turn.pid === ancestor));
  const event = { ...given, pid, session: parent?.session ?? given.session };
  const counts =
    event.type === 'before-tool' || event.type === 'bind' || (event.type === 'turn-end' && !parent);
  if ((parent || event.subagent) && !counts) {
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

/** Records an event. It never rejects: what goes wrong is in the reply. It mounts only a workspace that was left mounted. */
export async function handleEvent(event: AgentEvent, { home }: { home?: string } = {}): Promise<AgentReply> {
  let workspace: Workspace | undefined;
  try {
    workspace = await Workspace.open(event.directory, { home });
    const reply = await withTimeout(dispatch(workspace, event)).catch((error: unknown) =>
      failedReply(event, error),
    );
    // An undo that is refused is no fault of the hook's.
    const isCommand = event.type === 'undo' || event.type === 'redo';
    noteEvent(workspace.client.place.folder, event.runtime, isCommand ? {} : reply);
    return reply;
  } catch (error) {
    return failedReply(event, error);
  } finally {
    void workspace?.close();
  }
}
