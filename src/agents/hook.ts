/** `epochfs hook`: an event as JSON text in, an answer as JSON out. */
import { checkedEvent, type HookOptions, parseInput, withOptions } from './hooks/input.js';
import { handleEvent } from './hooks/turns.js';
import { findRuntime } from './runtimes/index.js';

/** A name that has no hook of its own sends an `AgentEvent`, and gets an `AgentReply`. */
export async function runHook(name: string, text: string, options: HookOptions = {}): Promise<object> {
  const hook = await findRuntime(name)?.hook?.();
  if (hook) return hook.answerHook(text, options);
  const input = parseInput(text);
  return handleEvent(withOptions(checkedEvent({ ...input, runtime: input.runtime ?? name }), options));
}
