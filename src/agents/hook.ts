/** `epochfs hook`: an event as JSON text in, an answer as JSON out. */
import { readlinkSync } from 'node:fs';
import { EpochfsError, messageOf, tolerating } from '../system/errors.js';
import { ancestorsOf, processInfo, UNREADABLE } from '../system/processes.js';
import { type AgentEvent, type AgentReply, EVENT_TYPES } from './events.js';
import type { Harness, HookInput } from './harnesses/harness.js';
import { HARNESSES } from './harnesses/index.js';
import { handleEvent } from './turns.js';

/** What stands between a harness and the hook that it runs. */
const WRAPPERS = /^((ba|da|z|k|c|tc|fi|a)?sh|nu|env|timeout)$/;

/** The other events that end a turn cut it short. */
const GOOD_ENDINGS = ['Stop', 'AfterAgent'];

const FIELD_TYPES = {
  runtime: 'string',
  session: 'string',
  directory: 'string',
  pid: 'number',
  prompt: 'string',
  turnId: 'string',
  tool: 'string',
  shared: 'boolean',
  subagent: 'boolean',
  success: 'boolean',
  conversation: 'object',
  metadata: 'object',
};
const REQUIRED = ['runtime', 'session', 'directory'];

function badEvent(problem: string): EpochfsError {
  const hint = 'a harness sends it on standard input; `epochfs plugin install` sets that up';
  return new EpochfsError('INVALID_ARGUMENT', `the event ${problem}`, hint);
}

function parseInput(text: string): HookInput {
  try {
    const input: unknown = JSON.parse(text);
    if (typeof input === 'object' && input !== null) return input as HookInput;
  } catch (error) {
    throw badEvent(`is not JSON: ${messageOf(error)}`);
  }
  throw badEvent('is not a JSON object');
}

/** A shell that reads a terminal is none. Above it is the program that holds all the user's other shells. */
function isWrapper(pid: number): boolean {
  if (!WRAPPERS.test(processInfo(pid)?.command ?? '')) return false;
  return !/^\/dev\/(pts\/|tty)/.test(tolerating(UNREADABLE, () => readlinkSync(`/proc/${pid}/fd/0`)) ?? '');
}

function harnessPid(): number {
  return ancestorsOf(process.pid).find((pid) => pid > 1 && !isWrapper(pid)) ?? process.ppid;
}

/** A null counts as left out. */
function checked(input: HookInput): AgentEvent {
  const event = Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
  if (!EVENT_TYPES.some((type) => type === event.type))
    throw badEvent(`needs a type, one of ${EVENT_TYPES.join(', ')}`);
  for (const [field, type] of Object.entries(FIELD_TYPES)) {
    if (event[field] === undefined ? REQUIRED.includes(field) : typeof event[field] !== type)
      throw badEvent(`needs its ${field} as a ${type}`);
  }
  return { ...event, pid: event.pid ?? harnessPid() } as AgentEvent;
}

/** Undefined for an event that means nothing to us. */
function translate(runtime: string, harness: Harness, input: HookInput): AgentEvent | undefined {
  const { hook_event_name: name, prompt } = input;
  if (typeof name !== 'string') throw badEvent('has no hook_event_name');
  const type = Object.hasOwn(harness.events, name) ? harness.events[name] : undefined;
  const command = typeof prompt === 'string' ? harness.command.exec(prompt.trim()) : null;
  // Compaction happens within a session, even within a turn. And Gemini reports the end of our commands.
  if (!type || input.source === 'compact' || (command && type !== 'turn-start')) return undefined;
  const pid = harnessPid();
  const details = harness.details(input, pid);
  // A shared process has the environment of whoever started it first.
  const kept = process.env.EPOCHFS_KEEP_SESSION && !details.shared ? process.env.EPOCHFS_SESSION : undefined;
  return checked({
    type: command?.[1] ?? type,
    runtime,
    session: kept ?? input.session_id,
    directory: input.cwd,
    pid,
    prompt: command ? command[2] : prompt,
    tool: input.tool_name,
    subagent: Boolean(input.agent_id),
    success: type === 'turn-end' ? GOOD_ENDINGS.includes(name) : undefined,
    ...details,
  });
}

/** Hooks run in every directory, so one that is not protected is named once, and not at every event. */
function isWorthTelling({ type }: AgentEvent, { failure }: AgentReply): boolean {
  if (failure === 'WORKSPACE_NOT_FOUND') return type === 'session-start';
  if (failure === 'NOT_MOUNTED') return type === 'session-start' || type === 'turn-start';
  return true;
}

/** Only our own commands are kept from the model: the user has addressed them to us. */
function answer(input: HookInput, event: AgentEvent, reply: AgentReply): object {
  const { notice, context } = reply;
  if (event.type === 'undo' || event.type === 'redo') return { decision: 'block', reason: notice };
  return {
    systemMessage: isWorthTelling(event, reply) ? notice : undefined,
    hookSpecificOutput: context && { hookEventName: input.hook_event_name, additionalContext: context },
  };
}

export async function runHook(name: string, text: string, { bindOnly = false } = {}): Promise<object> {
  if (name === 'skill') return (await import('./skill.js')).skillCheckpoint(text);
  const input = parseInput(text);
  if (name === 'hermes') return (await import('./native/hermes.js')).hermesHook(input, checked);
  const handle = (event: AgentEvent): Promise<AgentReply> =>
    handleEvent(bindOnly && event.type === 'before-tool' ? { ...event, type: 'bind' } : event);
  const harness = HARNESSES.get(name);
  if (!harness) return handle(checked({ ...input, runtime: input.runtime ?? name }));
  const event = translate(name, harness, input);
  return event ? answer(input, event, await handle(event)) : {};
}
