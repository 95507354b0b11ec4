/** Harnesses that run command hooks share one layout of events and answers, and each has a dialect of it. */
import { keptSession } from '../own-turn.js';
import type { AgentEvent, AgentReply } from './events.js';
import {
  badEvent,
  checkedEvent,
  harnessPid,
  type HookInput,
  type HookOptions,
  parseInput,
  withOptions,
} from './input.js';
import { handleEvent } from './turns.js';

export interface Dialect {
  runtime: string;
  /** Our event for each of its own. */
  events: Record<string, AgentEvent['type']>;
  /** Matches a prompt that is our command. The groups are `undo` or `redo`, and the arguments. */
  command: RegExp;
  /** The fields that it gives in a way of its own. */
  details(input: HookInput, pid: number, type: AgentEvent['type']): Partial<AgentEvent>;
  /** For a harness that does not take the usual answer. */
  answer?(input: HookInput, event: AgentEvent, reply: AgentReply): object;
}

/** The other events that end a turn cut it short. */
const SUCCESSFUL_ENDINGS = ['Stop', 'SubagentStop', 'AfterAgent'];

/** Undefined for an event that means nothing to us. */
function translate(dialect: Dialect, input: HookInput): AgentEvent | undefined {
  const { hook_event_name: name, prompt } = input;
  if (typeof name !== 'string') throw badEvent('has no hook_event_name');
  const type = Object.hasOwn(dialect.events, name) ? dialect.events[name] : undefined;
  const command = typeof prompt === 'string' ? dialect.command.exec(prompt.trim()) : null;
  // Compaction happens within a session, even within a turn. And Gemini reports the end of our commands.
  if (!type || input.source === 'compact' || (command && type !== 'turn-start')) return undefined;
  const pid = harnessPid();
  const details = dialect.details(input, pid, type);
  // A shared process has the environment of whoever started it first.
  const kept = details.shared ? undefined : keptSession();
  return checkedEvent({
    type: command?.[1] ?? type,
    runtime: dialect.runtime,
    session: kept ?? input.session_id,
    directory: input.cwd,
    pid,
    prompt: command ? command[2] : prompt,
    tool: input.tool_name,
    subagent: Boolean(input.agent_id),
    success: type === 'turn-end' ? SUCCESSFUL_ENDINGS.includes(name) : undefined,
    ...details,
  });
}

/** Hooks run in every directory, so one that is not protected is named once, and not at every event. */
export function shouldShowNotice({ type }: AgentEvent, { failure }: AgentReply): boolean {
  if (failure === 'WORKSPACE_NOT_FOUND') return type === 'session-start';
  if (failure === 'NOT_MOUNTED') return type === 'session-start' || type === 'turn-start';
  return true;
}

/** Only our own commands are kept from the model: the user has addressed them to us. */
export function usualAnswer(input: HookInput, event: AgentEvent, reply: AgentReply): object {
  const { notice, context } = reply;
  if (event.type === 'undo' || event.type === 'redo') return { decision: 'block', reason: notice };
  return {
    systemMessage: shouldShowNotice(event, reply) ? notice : undefined,
    hookSpecificOutput: context && { hookEventName: input.hook_event_name, additionalContext: context },
  };
}

/** The answer to one event. An event that means nothing to us gets an empty one. */
export async function answerInDialect(dialect: Dialect, text: string, options: HookOptions): Promise<object> {
  const input = parseInput(text);
  const event = translate(dialect, input);
  if (!event) return {};
  const reply = await handleEvent(withOptions(event, options));
  return dialect.answer?.(input, event, reply) ?? usualAnswer(input, event, reply);
}
