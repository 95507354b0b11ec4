/** The OpenClaw plugin. The installed entry point passes OpenClaw's `api` on to `register`. */
import type { AgentReply } from '../../hooks/events.js';
import { inProcess } from '../../hooks/in-process.js';
import { COMMAND_SUMMARIES, COMMANDS, noticeOf, relayedNotice } from '../../hooks/messages.js';
import { Reporter } from '../../hooks/reporter.js';
import type { PluginOptions } from '../../install/installer.js';
import { directoryForCommand, directoryForTurn } from '../shared/settings.js';
import { pluginTools } from '../shared/tools.js';
import type { Api, Context } from './api.js';
import { openClawPaths, openClawSettings } from './paths.js';

const READ_ONLY_TOOLS =
  /^(read|web_\w+|memory_(search|get)|sessions_(list|history)|session_status|epochfs_\w+)$/;

/** What begins a run that only takes up the result of earlier work. */
const FOLLOW_UPS =
  /^(subagent_(announce|settle)|exec(_approval_followup)?|agent_harness_task|(image|music|video)_generate|main_session_restart_recovery)$/;

// OpenClaw may register a plugin several times in one process, so what outlasts a turn is kept here.
let reporter: Reporter;
/** Each of these is by session key. A subagent's session is that of the conversation that began it. */
const sessions = new Map<string | undefined, string>();
const parents = new Map<string | undefined, string | undefined>();
/** The session for which a subagent is at work, which `/new` does not change. */
const owners = new Map<string, string>();
const notices = new Map<string | undefined, { text: string; shown?: boolean; relayed?: boolean }>();

/** Compaction may give a conversation a new id, even within a run. It stays in the session of its first. */
const firstIds = new Map<string | undefined, string>();
/** The session of each run that is under way. */
const runs = new Map<string | undefined, string>();

/** Such a run saves memories or reviews skills, and its end is not reported. */
function isHousekeeping({ sessionKey }: Context): boolean {
  return sessionKey?.includes(':internal-session-effects:') ?? false;
}

function isSubagent({ sessionKey }: Context): boolean {
  return /(^|:)subagent:/.test(sessionKey ?? '');
}

function sessionOf(context: Context): string | undefined {
  const { sessionId, sessionKey, runId } = context;
  if (isSubagent(context)) return sessionOf({ sessionKey: parents.get(sessionKey) });
  return runs.get(runId) ?? firstIds.get(sessionId) ?? sessionId ?? sessions.get(sessionKey) ?? sessionKey;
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
  return relayedNotice(notice.text);
}

async function startSubagent(key: string): Promise<void> {
  const session = sessionOf({ sessionKey: key });
  if (!session) return;
  owners.set(key, session);
  await reporter.startSubagent(session, key);
}

async function endSubagent(key: string): Promise<void> {
  const session = owners.get(key);
  owners.delete(key);
  if (session) await reporter.endSubagent(session, key);
}

function addSubagentHooks(api: Api): void {
  api.on('subagent_spawned', async ({ childSessionKey }, { requesterSessionKey }) => {
    parents.set(childSessionKey, requesterSessionKey);
    if (isSubagent({ sessionKey: childSessionKey })) await startSubagent(childSessionKey);
  });
  // One that is killed or cannot start has no `agent_end`.
  api.on('subagent_ended', ({ targetSessionKey }) => endSubagent(targetSessionKey));
}

function addHooks(api: Api): void {
  const locate = async (context: Context): Promise<[session: string, directory: string] | undefined> => {
    const session = sessionOf(context);
    if (!session || isSubagent(context) || isHousekeeping(context)) return undefined;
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
  api.on('session_end', async ({ sessionId, reason, nextSessionId }) => {
    const session = sessionOf({ sessionId })!;
    if (reason !== 'compaction') await reporter.endSession(session);
    else if (nextSessionId) firstIds.set(nextSessionId, session);
  });
  // Unlike before_agent_run, every runner raises this one, and a failure in it cannot block the agent.
  api.on('before_prompt_build', async ({ prompt, currentUserMessage }, context) => {
    if (isSubagent(context)) await startSubagent(context.sessionKey!);
    const where = await locate(context);
    if (where && context.runId) runs.set(context.runId, where[0]);
    const reply: AgentReply = !where
      ? {}
      : await reporter.startTurn(...where, {
          prompt: currentUserMessage ?? prompt,
          turnId: context.runId,
          resumes: FOLLOW_UPS.test(context.inputProvenance?.sourceTool ?? ''),
        });
    notify(api, context, reply.notice);
    const prependContext = [reply.context, noticeForModel(context)].filter(Boolean).join('\n');
    return prependContext ? { prependContext } : undefined;
  });
  api.on('before_tool_call', async ({ toolName }, context) => {
    const session = sessionOf(context);
    if (session && !READ_ONLY_TOOLS.test(toolName)) await reporter.beforeTool(session, toolName);
  });
  // It comes after each attempt, and another with the same id may follow.
  api.on('agent_end', async ({ success }, context) => {
    const session = sessionOf(context);
    runs.delete(context.runId);
    if (isSubagent(context)) await endSubagent(context.sessionKey!);
    else if (session)
      notify(api, context, (await reporter.endTurn(session, { success, turnId: context.runId })).notice);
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
  reporter ??= new Reporter(inProcess, 'openclaw', beforeTools, false);
  addHooks(api);
  addSubagentHooks(api);
  addCommands(api);
  addTools(api);
}
