/** `epochfs hook`: an event as JSON text in, an answer as JSON out. */
import { EpochfsError, messageOf } from '../system/errors.js';
import { ancestorsOf, processInfo } from '../system/processes.js';
import { type AgentEvent, EVENT_TYPES } from './events.js';
import { handleEvent } from './turns.js';

export type HookInput = Record<string, unknown>;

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

function harnessPid(): number {
  const isHarness = (pid: number): boolean => pid > 1 && !WRAPPERS.test(processInfo(pid)?.command ?? '');
  return ancestorsOf(process.pid).find(isHarness) ?? process.ppid;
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

export async function runHook(name: string, text: string): Promise<object> {
  const input = parseInput(text);
  return handleEvent(checked({ ...input, runtime: input.runtime ?? name }));
}
