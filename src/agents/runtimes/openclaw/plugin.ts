/** The OpenClaw plugin. The installed entry point passes OpenClaw's `api` on to `register`. */
import type { AgentReply } from '../../hooks/events.js';
import { COMMAND_SUMMARIES, COMMANDS, noticeOf } from '../../hooks/messages.js';
import { Reporter } from '../../hooks/reporter.js';
import type { PluginOptions } from '../../install/installer.js';
import { directoryForCommand, directoryForTurn } from '../shared/settings.js';
import { pluginTools } from '../shared/tools.js';
import { openClawPaths, openClawSettings } from './paths.js';

/** The part of OpenClaw's plugin interface that is used. */
interface Context {
  sessionId?: string;
  sessionKey?: string;
  agentId?: string;
  runId?: string;
  workspaceDir?: string;
  requesterSessionKey?: string;
}

interface Events {
  gateway_start: object;
  session_start: object;
  subagent_spawned: { childSessionKey: string };
  before_prompt_build: { prompt: string; currentUserMessage?: string };
  before_tool_call: { toolName: string };
  agent_end: { success: boolean };
  reply_payload_sending: { kind: string; sessionKey?: string; payload: { text?: string } };
}

interface Api {
  config: unknown;
  logger: { warn(message: string): void };
  runtime: { agent: { resolveAgentWorkspaceDir(config: unknown, agentId: string): string } };
  on<Name extends keyof Events>(
    name: Name,
    handler: (event: Events[Name], context: Context) => unknown,
  ): void;
  registerTool(factory: (context: Context) => object, options: { name: string }): void;
  registerCommand(command: {
    name: string;
    description: string;
    acceptsArgs: boolean;
    handler(context: Context & { args?: string }): Promise<{ text: string }>;
  }): void;
}

const READ_ONLY_TOOLS =
  /^(read|web_\w+|memory_(search|get)|sessions_(list|history)|session_status|epochfs_\w+)$/;

// OpenClaw may register a plugin several times in one process, so what outlasts a turn is kept here.
let reporter: Reporter;
/** Each of these is by session key. A subagent's session is that of the conversation that began it. */
const sessions = new Map<string | undefined, string>();
const parents = new Map<string | undefined, string | undefined>();
const notices = new Map<string | undefined, { text: string; shown?: boolean; relayed?: boolean }>();

function isSubagent({ sessionKey }: Context): boolean {
  return /(^|:)subagent:/.test(sessionKey ?? '');
}

function sessionOf(context: Context): string | undefined {
  const { sessionId, sessionKey } = context;
  if (isSubagent(context)) return sessionOf({ sessionKey: parents.get(sessionKey) });
  return sessionId ?? sessions.get(sessionKey) ?? sessionKey;
}

function directoryOf(api: Api, { workspaceDir, agentId }: Context): string {
  if (workspaceDir) return workspaceDir;
  return agentId
    ? api.runtime.agent.resolveAgentWorkspaceDir(api.config, agentId)
    : openClawPaths().workspace;
}

/** It goes to the log at once, and to the user with the next reply. */
function notify(api: Api, { sessionKey }: Context, text: string | undefined): void {
  if (!text || notices.get(sessionKey)?.text === text) return;
  api.logger.warn(text);
  notices.set(sessionKey, { text });
}

/** OpenClaw's own chat shows the transcript, which lacks what a plugin adds to a reply. */
function noticeForModel({ sessionKey }: Context): string | undefined {
  const notice = notices.get(sessionKey);
  if (!notice || notice.relayed) return undefined;
  notice.relayed = true;
  return `Pass this warning on to the user. ${notice.text}`;
}

function addHooks(api: Api): void {
  const locate = async (context: Context): Promise<[session: string, directory: string] | undefined> => {
    const session = sessionOf(context);
    if (!session || isSubagent(context)) return undefined;
    sessions.set(context.sessionKey, session);
    const { directory, notice } = await directoryForTurn(openClawSettings(), directoryOf(api, context));
    notify(api, context, notice);
    return directory ? [session, directory] : undefined;
  };
  api.on('gateway_start', async () => {
    notify(
      api,
      {},
      (await directoryForTurn(openClawSettings(), directoryOf(api, { agentId: 'main' }))).notice,
    );
  });
  api.on('session_start', async (_, context) => {
    const where = await locate(context);
    if (where) await reporter.startSession(...where);
  });
  api.on('subagent_spawned', ({ childSessionKey }, { requesterSessionKey }) => {
    parents.set(childSessionKey, requesterSessionKey);
  });
  // Unlike before_agent_run, every runner raises this one, and a failure in it cannot block the agent.
  api.on('before_prompt_build', async ({ prompt, currentUserMessage }, context) => {
    const where = await locate(context);
    const reply: AgentReply = !where
      ? {}
      : await reporter.startTurn(...where, {
          prompt: currentUserMessage ?? prompt,
          turnId: context.runId,
        });
    notify(api, context, reply.notice);
    const prependContext = [reply.context, noticeForModel(context)].filter(Boolean).join('\n');
    return prependContext ? { prependContext } : undefined;
  });
  api.on('before_tool_call', async ({ toolName }, context) => {
    const session = sessionOf(context);
    if (session && !READ_ONLY_TOOLS.test(toolName)) await reporter.beforeTool(session, toolName);
  });
  api.on('agent_end', async ({ success }, context) => {
    const session = sessionOf(context);
    if (session && !isSubagent(context))
      notify(api, context, (await reporter.endTurn(session, { success })).notice);
  });
  api.on('reply_payload_sending', ({ kind, sessionKey, payload }) => {
    const notice = notices.get(sessionKey);
    if (kind !== 'final' || !payload.text || !notice || notice.shown) return undefined;
    notice.shown = true;
    return { payload: { ...payload, text: `${payload.text}\n\n${notice.text}` } };
  });
}

function addCommands(api: Api): void {
  for (const name of COMMANDS) {
    const run = async (context: Context & { args?: string }): Promise<string> => {
      const directory = directoryForCommand(openClawSettings(), directoryOf(api, context));
      const reply = await reporter.undoOrRedo(
        name,
        sessionOf(context) ?? 'none',
        directory,
        context.args ?? '',
      );
      return reply.notice ?? '';
    };
    api.registerCommand({
      name,
      description: COMMAND_SUMMARIES[name],
      acceptsArgs: true,
      handler: async (context) => ({ text: await run(context).catch(noticeOf) }),
    });
  }
}

function addTools(api: Api): void {
  for (const tool of pluginTools(openClawSettings())) {
    const { name, title: label, description, parameters } = tool;
    const execute = async (context: Context, args: unknown): Promise<object> => {
      const { text, result } = await tool.call(args, {
        directory: directoryOf(api, context),
        session: sessionOf(context),
      });
      if (!result) throw new Error(text);
      return { content: [{ type: 'text', text }], details: result };
    };
    api.registerTool(
      (context) => ({
        name,
        label,
        description,
        parameters,
        execute: (_: string, args: unknown) => execute(context, args),
      }),
      { name },
    );
  }
}

export function register(api: Api, { beforeTools = false }: PluginOptions): void {
  reporter ??= new Reporter('openclaw', beforeTools, false);
  addHooks(api);
  addCommands(api);
  addTools(api);
}
