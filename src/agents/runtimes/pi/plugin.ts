/** The pi extension. The installed entry point passes pi's interface on to `register`. */
import type { AgentReply, Conversation } from '../../hooks/events.js';
import { COMMAND_SUMMARIES, COMMANDS } from '../../hooks/messages.js';
import { Reporter } from '../../hooks/reporter.js';
import { type PluginSetup, viaCommand } from '../../hooks/via-command.js';
import type { Api, Context } from './api.js';

const READ_ONLY_TOOLS = /^(read|grep|find|ls|tool_search|mcp__epochfs__\w+)$/;

const sessionOf = ({ sessionManager }: Context): string => sessionManager.getSessionId();

function positionOf({ sessionManager }: Context): Conversation {
  return { transcript: sessionManager.getSessionFile() ?? null, entry: sessionManager.getLeafId() };
}

function show({ hasUI, ui }: Context, { notice }: AgentReply, level: 'info' | 'warning' = 'warning'): void {
  if (notice && hasUI) ui.notify(notice, level);
  else if (notice) console.warn(notice);
}

function addHooks(pi: Api, reporter: Reporter): void {
  let hasFailed = false;
  pi.on('session_start', async (_, context) => {
    await reporter.startSession(sessionOf(context), context.cwd, { conversation: positionOf(context) });
  });
  pi.on('before_agent_start', async ({ prompt }, context) => {
    // Without a prompt, another extension has woken the agent.
    const details = { prompt, resumes: prompt === undefined, conversation: positionOf(context) };
    const reply = await reporter.startTurn(sessionOf(context), context.cwd, details);
    show(context, reply);
    return reply.context
      ? { message: { customType: 'epochfs', content: reply.context, display: false } }
      : undefined;
  });
  pi.on('tool_call', async ({ toolName }, context) => {
    if (!READ_ONLY_TOOLS.test(toolName)) await reporter.beforeTool(sessionOf(context), toolName);
  });
  // It comes after each attempt, and another may follow.
  pi.on('agent_end', ({ messages }) => {
    hasFailed = messages.findLast(({ role }) => role === 'assistant')?.stopReason === 'error';
  });
  pi.on('agent_settled', async ({ aborted }, context) => {
    const details = { success: !aborted && !hasFailed, conversation: positionOf(context) };
    show(context, await reporter.endTurn(sessionOf(context), details));
  });
  pi.on('session_shutdown', async (_, context) => {
    await reporter.endSession(sessionOf(context));
  });
}

function addCommands(pi: Api, reporter: Reporter): void {
  for (const name of COMMANDS)
    pi.registerCommand(name, {
      description: COMMAND_SUMMARIES[name],
      async handler(words, context) {
        const reply = await reporter.undoOrRedo(name, sessionOf(context), context.cwd, words);
        show(context, reply, reply.failure ? 'warning' : 'info');
      },
    });
}

export function register(pi: Api, { command, beforeTools }: PluginSetup): void {
  const reporter = new Reporter(viaCommand(command), 'pi', beforeTools, false);
  addHooks(pi, reporter);
  addCommands(pi, reporter);
  pi.registerMcpServer('epochfs', { command: command[0], args: [command[1], 'mcp'], exposure: 'direct' });
}
