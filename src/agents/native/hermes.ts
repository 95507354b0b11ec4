/** `epochfs hook hermes`: the Python plugin's events and tool calls, with Hermes's settings applied. */
import type { AgentEvent, AgentReply } from '../events.js';
import { sessionFor } from '../own-turn.js';
import { handleEvent } from '../turns.js';
import { noticeOf } from '../wording.js';
import { hermesSettings } from './hermes-files.js';
import { placeForCommand, placeForTurn } from './settings.js';

type Input = Record<string, unknown>;

/** `directory` is where the turn began. The plugin names it in the turn's later events. */
async function hermesEvent(event: AgentEvent): Promise<AgentReply & { directory?: string }> {
  if (event.type === 'before-tool' || event.type === 'turn-end') return handleEvent(event);
  if (event.type === 'undo' || event.type === 'redo') {
    try {
      return await handleEvent({ ...event, directory: placeForCommand(hermesSettings(), event.directory) });
    } catch (error) {
      return { notice: noticeOf(error) };
    }
  }
  const { directory, notice } = await placeForTurn(hermesSettings(), event.directory);
  const reply = directory ? await handleEvent({ ...event, directory }) : {};
  return { ...reply, directory, notice: [notice, reply.notice].filter(Boolean).join('\n') || undefined };
}

async function hermesTool(input: Input): Promise<{ text: string }> {
  const { pluginTools } = await import('./tools.js');
  const tool = pluginTools(hermesSettings()).find(({ name }) => name === input.tool);
  if (!tool) return { text: JSON.stringify({ error: 'there is no such tool; install the plugin again' }) };
  const session = typeof input.session === 'string' ? input.session : undefined;
  return { text: (await tool.call(input.arguments, { directory: String(input.directory), session })).text };
}

/** `checked` makes an event of the input, or throws. */
export function hermesHook(input: Input, checked: (input: Input) => AgentEvent): Promise<object> {
  if (input.type === 'tool') return hermesTool(input);
  const event = checked({ ...input, runtime: 'hermes' });
  return hermesEvent({ ...event, session: sessionFor(event.session) });
}
