/** Makes turns of what OpenCode says of its sessions. A subagent has a session of its own there. */
import type { AgentReply, Conversation } from '../../hooks/events.js';
import type { Reporter } from '../../hooks/reporter.js';
import type { Api, Message, Part } from './api.js';

export class Conversations {
  /** For each session that has had a message, the one that the user began. */
  readonly #roots = new Map<string, string>();
  readonly #busy = new Set<string>();
  /** The sessions whose latest message is the model's last word. Only this shows that nothing cut the turn short. */
  readonly #answered = new Set<string>();

  constructor(
    private readonly api: Api,
    private readonly reporter: Reporter,
  ) {}

  async rootOf(session: string): Promise<string> {
    const known = this.#roots.get(session);
    if (known) return known;
    const found = await this.api.client.session.get({ path: { id: session } }).catch(() => undefined);
    const root = found?.data?.parentID ? await this.rootOf(found.data.parentID) : session;
    this.#roots.set(session, root);
    return root;
  }

  /** A message during a turn steers it, and one that OpenCode wrote brings the result of background work. */
  async received({ id, sessionID: session }: Message, parts: Part[]): Promise<AgentReply> {
    const root = await this.rootOf(session);
    if (root !== session) return this.reporter.startSubagent(root, session).then(() => ({}));
    if (this.#busy.has(session)) return {};
    this.#answered.delete(session);
    const typed = parts.filter(({ synthetic }) => !synthetic);
    return this.reporter.startTurn(session, this.api.directory, {
      prompt: typed.map(({ text }) => text ?? '').join(' '),
      resumes: typed.length === 0,
      conversation: { ...this.#position(session), message: id },
    });
  }

  updated({ sessionID, role, finish, error }: Message): void {
    if (role !== 'assistant') return;
    if (finish && finish !== 'tool-calls' && !error) this.#answered.add(sessionID);
    else this.#answered.delete(sessionID);
  }

  working(session: string): void {
    this.#busy.add(session);
  }

  stopped(session: string): Promise<AgentReply> {
    this.#busy.delete(session);
    const root = this.#roots.get(session) ?? session;
    if (root !== session) return this.reporter.endSubagent(root, session);
    const success = this.#answered.has(session);
    return this.reporter.endTurn(session, { success, conversation: this.#position(session) });
  }

  #position(session: string): Conversation {
    return { session, directory: this.api.directory, time: Date.now() };
  }
}
