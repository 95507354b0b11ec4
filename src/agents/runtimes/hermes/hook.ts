/** `epochfs hook hermes`: the Python plugin's events and tool calls, with Hermes's settings applied. */
import type { AgentEvent, AgentReply } from '../../hooks/events.js';
import { checkedEvent, type HookInput, parseInput } from '../../hooks/input.js';
import { noticeOf } from '../../hooks/messages.js';
import { handleEvent } from '../../hooks/turns.js';
import { sessionFor } from '../../own-turn.js';
import { directoryForCommand, directoryForTurn } from '../shared/settings.js';
import { hermesSettings } from './paths.js';

/** `directory` is where the turn began. The plugin names it in the turn's later events. */
async function hermesEvent(event: AgentEvent): Promise<AgentReply & { directory?: string }> {
  if (event.type === 'before-tool' || event.type === 'turn-end') return handleEvent(event);
  if (event.type === 'undo' || event.type === 'redo') {
    try {
      return await handleEvent({
        ...event,
        directory: directoryForCommand(hermesSettings(), event.directory),
      });
    } catch (error) {
      return { notice: noticeOf(error) };
    }
  }
  const { directory, notice } = await directoryForTurn(hermesSettings(), event.directory);
  const reply = directory ? await handleEvent({ ...event, directory }) : {};
  return { ...reply, directory, notice: [notice, reply.notice].filter(Boolean).join('\n') || undefined };
}

async function hermesTool(input: HookInput): Promise<{ text: string }> {
  const { pluginTools } = await import('../shared/tools.js');
  const tool = pluginTools(hermesSettings()).find(({ name }) => name === input.tool);
  if (!tool) return { text: JSON.stringify({ error: 'there is no such tool; install the plugin again' }) };
  const session = typeof input.session === 'string' ? input.session : undefined;
  return { text: (await tool.call(input.arguments, { directory: String(input.directory), session })).text };
}

export function answerHook(text: string): Promise<object> {
  const input = parseInput(text);
  if (input.type === 'tool') return hermesTool(input);
  const event = checkedEvent({ ...input, runtime: 'hermes' });
  return hermesEvent({ ...event, session: sessionFor(event.session) });
}
