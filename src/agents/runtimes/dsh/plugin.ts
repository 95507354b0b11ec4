/** The dsh plugin. The installed entry point passes dsh's context on to `apply`. */
import { randomUUID } from 'node:crypto';
import type { AgentReply } from '../../hooks/events.js';
import { inProcess } from '../../hooks/in-process.js';
import { COMMAND_HINT, COMMAND_SUMMARIES, COMMANDS } from '../../hooks/messages.js';
import { Reporter } from '../../hooks/reporter.js';
import type { PluginOptions } from '../../install/installer.js';
import type { Command, Context, Message, Session } from './api.js';
import { ConversationForks, currentPosition, directoryOf } from './forks.js';
import { rewind } from './rewind.js';
import { serveTab } from './tab-server.js';

const READ_ONLY_TOOLS = /^(read|read_\w+|grep|glob|web_\w+|todo_write|ask_user\w*)$/;
const SUMMARY_LENGTH = 120;

function isSubagent({ header }: Session): boolean {
  return header.origin === 'subagent';
}

/** The conversation that began a subagent, or else the session itself. */
function ownerOf(context: Context, session: Session): Session {
  const parent = isSubagent(session) && context.get('sessions')?.get(session.header.parentSession ?? '');
  return parent ? ownerOf(context, parent) : session;
}

function promptOf(messages: Message[]): string {
  const typed = messages.filter(({ source }) => source.kind === 'user');
  return (typed.length > 0 ? typed : messages)
    .flatMap(({ content }) => content.map(({ text }) => text ?? ''))
    .join(' ');
}

/** A prompt, a reminder or a new goal. dsh also begins a turn when a job or a subagent ends, and for each round of a goal. */
function isNewWork({ source: { kind, plugin, round } }: Message): boolean {
  return kind === 'user' || plugin === 'schedule' || (kind === 'goal' && round === 1);
}

/** The model reads it, and the chat shows it as a row. */
function noteOf(text: string): Message {
  const summary = text.split('\n')[0]!.slice(0, SUMMARY_LENGTH);
  const note = {
    id: randomUUID(),
    role: 'user',
    content: [{ type: 'text', text }],
    source: { kind: 'plugin', plugin: 'epochfs', form: 'notice', summary },
  };
  return note;
}

function warn({ notice }: AgentReply): void {
  if (notice) console.warn(notice);
}

function addHooks(context: Context, reporter: Reporter): void {
  /** For each subagent at work. Its parent may be gone by the time that it ends. */
  const owners = new Map<string, string>();
  context.on('agent/session-start', ({ agent: { session } }) => {
    if (!isSubagent(session))
      void reporter.startSession(session.id, directoryOf(session), {
        conversation: currentPosition(session),
      });
  });
  context.on('agent/pre-step', async ({ agent: { session }, messages, step }, next) => {
    if (step !== 1 || messages.length === 0 || isSubagent(session)) return next();
    const resumes = !messages.some(isNewWork);
    const details = { prompt: promptOf(messages), resumes, conversation: currentPosition(session) };
    const reply = await reporter.startTurn(session.id, directoryOf(session), details);
    warn(reply);
    const decision = await next();
    const notes = [reply.notice, reply.context].flatMap((text) => (text ? [noteOf(text)] : []));
    return decision.kind === 'enter' ? { ...decision, messages: [...decision.messages, ...notes] } : decision;
  });
  context.on('tools/pre-execute', async ({ name, agent }, next) => {
    if (agent && !READ_ONLY_TOOLS.test(name))
      await reporter.beforeTool(ownerOf(context, agent.session).id, name);
    return next();
  });
  // Unlike agent/turn-stopping, this comes also when a turn fails or is stopped.
  context.on('session/event', (session, { type, seq, data }) => {
    if (type === 'turn/start' && isSubagent(session)) {
      owners.set(session.id, ownerOf(context, session).id);
      void reporter.startSubagent(owners.get(session.id)!, session.id);
    }
    if (type !== 'turn/end') return;
    const owner = owners.get(session.id);
    owners.delete(session.id);
    const details = { success: data.reason?.kind === 'completed', conversation: { id: session.id, seq } };
    void (owner ? reporter.endSubagent(owner, session.id) : reporter.endTurn(session.id, details)).then(warn);
  });
  // dsh waits for this before it exits.
  context.on('session/flush', () => reporter.recorded());
}

function addCommands(context: Context, reporter: Reporter, forks: ConversationForks): void {
  const add = (
    name: string,
    description: string,
    hint: string,
    run: (session: Session, words: string) => Promise<AgentReply>,
  ): void => {
    const handler: Command['handler'] = async ({ agent, rawInput }) => {
      const { failure, notice = '' } = await run(agent.session, rawInput);
      return { kind: failure ? 'error' : 'success', text: notice };
    };
    context.inject(
      ['commands'],
      ({ commands }) => void commands.register({ name, description, input: { hint }, handler }),
    );
  };
  for (const name of COMMANDS)
    add(name, COMMAND_SUMMARIES[name], COMMAND_HINT, (session, words) =>
      reporter.undoOrRedo(name, session.id, directoryOf(session), words),
    );
  add(
    'rewind',
    'Take the files and the conversation back to before the last turn, or to a checkpoint',
    '[checkpoint] [--force]',
    (session, words) => reporter.recorded().then(() => rewind(forks, session, words)),
  );
}

export function apply(context: Context, { beforeTools = false }: PluginOptions): void {
  const [reporter, forks] = [
    new Reporter(inProcess, 'dsh', beforeTools, true),
    new ConversationForks(context),
  ];
  addHooks(context, reporter);
  addCommands(context, reporter, forks);
  serveTab(context, forks);
}
