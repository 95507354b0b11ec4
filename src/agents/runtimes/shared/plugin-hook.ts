/** `epochfs hook NAME` for a plugin that sends its events through `viaCommand`. */
import type { AgentReply } from '../../hooks/events.js';
import { inProcess } from '../../hooks/in-process.js';
import { checkedEvent, parseInput } from '../../hooks/input.js';

export function hookFor(runtime: string): { answerHook(text: string): Promise<AgentReply> } {
  return { answerHook: (text) => inProcess.send(checkedEvent({ runtime, ...parseInput(text) })) };
}
