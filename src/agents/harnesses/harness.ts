/** What differs between the harnesses that run command hooks. Their events share one layout. */
import type { AgentEvent, Conversation } from '../events.js';

export type HookInput = Record<string, unknown>;

/** The side of a turn at which a conversation is forked. */
export type Edge = 'start' | 'end';

export interface Harness {
  /** Our event for each of its own. */
  events: Record<string, AgentEvent['type']>;
  /** Matches a prompt that is our command. The groups are `undo` or `redo`, and the arguments. */
  command: RegExp;
  /** The fields that it gives in a way of its own. */
  details(input: HookInput, pid: number): Partial<AgentEvent>;
  /** Makes a new conversation that stops at this edge of the turn, and returns the command that resumes it. */
  fork(conversation: Conversation, edge: Edge): Promise<string[]>;
}

export function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function required(conversation: Conversation, field: string): string {
  const value = textOf(conversation[field]);
  if (value === undefined) throw new Error(`the harness gave no ${field} for that turn`);
  return value;
}
