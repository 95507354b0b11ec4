/** Reading and checking what a harness sends to `epochfs hook`. */
import { readlinkSync } from 'node:fs';
import { EpochfsError, messageOf, tolerating } from '../../system/errors.js';
import { type ProcessInfo, processInfo, UNREADABLE } from '../../system/processes.js';
import { type AgentEvent, EVENT_TYPES } from './events.js';

export type HookInput = Record<string, unknown>;

export interface HookOptions {
  /** Before a tool, bind the process to the session, and take no checkpoint. */
  bindOnly?: boolean;
}

/** What stands between a harness and the hook that it runs. */
const WRAPPERS = /^((ba|da|z|k|c|tc|fi|a)?sh|nu|env|timeout)$/;

const FIELD_TYPES = {
  runtime: 'string',
  session: 'string',
  directory: 'string',
  pid: 'number',
  prompt: 'string',
  turnId: 'string',
  tool: 'string',
  program: 'string',
  shared: 'boolean',
  subagent: 'boolean',
  resumes: 'boolean',
  waiting: 'boolean',
  ambiguous: 'boolean',
  endRecord: 'object',
  success: 'boolean',
  conversation: 'object',
  metadata: 'object',
};
const REQUIRED = ['runtime', 'session', 'directory'];

export function badEvent(problem: string): EpochfsError {
  const hint = 'a harness sends it on standard input; `epochfs plugin install` sets that up';
  return new EpochfsError('INVALID_ARGUMENT', `the event ${problem}`, hint);
}

export function parseInput(text: string): HookInput {
  try {
    const input: unknown = JSON.parse(text);
    if (typeof input === 'object' && input !== null) return input as HookInput;
  } catch (error) {
    throw badEvent(`is not JSON: ${messageOf(error)}`);
  }
  throw badEvent('is not a JSON object');
}

/** A shell that reads a terminal is none. Above it is the program that holds all the user's other shells. */
function isWrapper({ pid, command }: ProcessInfo): boolean {
  if (!WRAPPERS.test(command)) return false;
  return !/^\/dev\/(pts\/|tty)/.test(tolerating(UNREADABLE, () => readlinkSync(`/proc/${pid}/fd/0`)) ?? '');
}

export function harnessPid(): number {
  for (let pid = process.ppid; pid > 1;) {
    const info = processInfo(pid);
    if (!info || !isWrapper(info)) return pid;
    pid = info.parent;
  }
  return process.ppid;
}

/** A null counts as left out. */
export function checkedEvent(input: HookInput): AgentEvent {
  const event = Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
  if (!EVENT_TYPES.some((type) => type === event.type))
    throw badEvent(`needs a type, one of ${EVENT_TYPES.join(', ')}`);
  for (const [field, type] of Object.entries(FIELD_TYPES)) {
    if (event[field] === undefined ? REQUIRED.includes(field) : typeof event[field] !== type)
      throw badEvent(`needs its ${field} as a ${type}`);
  }
  return { ...event, pid: event.pid ?? harnessPid() } as AgentEvent;
}

export function withOptions(event: AgentEvent, { bindOnly }: HookOptions): AgentEvent {
  return bindOnly && event.type === 'before-tool' ? { ...event, type: 'bind' } : event;
}

export function nonEmpty(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}
