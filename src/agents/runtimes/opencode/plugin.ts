/** The OpenCode plugin. The installed entry point passes what OpenCode gives it on to `register`. */
import type { AgentReply } from '../../hooks/events.js';
import { COMMAND_SUMMARIES, type CommandName, COMMANDS } from '../../hooks/messages.js';
import { Reporter } from '../../hooks/reporter.js';
import { type PluginSetup, viaCommand } from '../../hooks/via-command.js';
import type { Api, Hooks, Part } from './api.js';
import { Conversations } from './conversations.js';

const READ_ONLY_TOOLS = /^(read|grep|glob|list|lsp|skill|task|question|todo\w+|web\w+|epochfs_\w+)$/;
const TOAST_MS = 15_000;

/** `/undo` and `/redo` are its own. */
const slashName = (name: CommandName): string => `${name}-files`;

/** `opencode run` shows no toast. */
function show({ client }: Api, { notice }: AgentReply, variant = 'warning'): void {
  if (!notice) return;
  if (process.argv.includes('run')) console.warn(notice);
  else client.tui.showToast({ body: { message: notice, variant, duration: TOAST_MS } }).catch(() => {});
}

/** Parts are kept in the order of their ids. */
function noteAfter({ id, messageID, sessionID }: Part, text: string): Part {
  return { id: `${id}e`, messageID, sessionID, type: 'text', text, synthetic: true };
}

/** What the user has set under the same names stays. */
function configure(config: Parameters<Hooks['config']>[0], { command }: PluginSetup): void {
  const commands = COMMANDS.map(
    (name) =>
      [
        slashName(name),
        { description: `${COMMAND_SUMMARIES[name]} (epochfs)`, template: `epochfs:${name}` },
      ] as const,
  );
  config.command = { ...Object.fromEntries(commands), ...config.command };
  config.mcp = { epochfs: { type: 'local', command: [...command, 'mcp'] }, ...config.mcp };
}

export function register(api: Api, setup: PluginSetup): Hooks {
  const reporter = new Reporter(viaCommand(setup.command), 'opencode', setup.beforeTools, true);
  const conversations = new Conversations(api, reporter);
  let ours = COMMANDS.slice();
  return {
    config(config) {
      ours = COMMANDS.filter((name) => !Object.hasOwn(config.command ?? {}, slashName(name)));
      configure(config, setup);
    },
    event({ event: { type, properties } }) {
      if (type === 'message.updated') conversations.updated(properties.info);
      if (type !== 'session.status') return;
      if (properties.status.type !== 'idle') conversations.working(properties.sessionID);
      else void conversations.stopped(properties.sessionID).then((reply) => show(api, reply));
    },
    async 'chat.message'(_, { message, parts }) {
      const [reply, last] = [await conversations.received(message, parts), parts.at(-1)];
      show(api, reply);
      if (reply.context && last) parts.push(noteAfter(last, reply.context));
    },
    async 'tool.execute.before'({ sessionID, tool }) {
      if (!READ_ONLY_TOOLS.test(tool)) await reporter.beforeTool(await conversations.rootOf(sessionID), tool);
    },
    async 'command.execute.before'({ sessionID, command, arguments: words }) {
      const name = ours.find((name) => slashName(name) === command);
      if (!name) return;
      const reply = await reporter.undoOrRedo(
        name,
        await conversations.rootOf(sessionID),
        api.directory,
        words,
      );
      show(api, reply, reply.failure ? 'warning' : 'info');
      // Nothing else keeps a command from the model.
      throw new Error(reply.notice);
    },
    dispose: () => reporter.recorded(),
  };
}
