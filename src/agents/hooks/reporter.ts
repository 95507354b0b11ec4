/** Reports the events of a harness that loads epochfs into its own process, and holds many conversations there. */
import { Queue } from '../../system/tasks.js';
import type { AgentEvent, AgentReply } from './events.js';
import { type CommandName, failedReply, turnOpenError } from './messages.js';

export type Details = Pick<AgentEvent, 'prompt' | 'turnId' | 'tool' | 'resumes' | 'success' | 'conversation'>;

/** How events reach a workspace. Neither method rejects. */
export interface Channel {
  send(event: AgentEvent): Promise<AgentReply>;
  /** Gives this process to the event's session. */
  bind(event: AgentEvent): Promise<unknown>;
}

interface SessionState {
  directory: string;
  running: boolean;
  /** The harness's id for the latest turn. */
  turnId?: string;
  /** The subagents that are at work. They keep the turn open. */
  subagents: Set<string>;
  /** How the agent itself last stopped. */
  end?: Details;
  /** Repeating a notice at every turn would teach the user to skip it. */
  lastNotice?: string;
}

/** No method rejects. Events keep their order, even those that the harness does not wait for. */
export class Reporter {
  readonly #queue = new Queue();
  readonly #sessions = new Map<string, SessionState>();
  /** The session that this process's writes count for. */
  #bound: string | undefined;

  constructor(
    private readonly channel: Channel,
    private readonly runtime: string,
    private readonly beforeTools: boolean,
    /** Whether the harness starts commands itself. If a helper process does, that must change session with it. */
    private readonly shared: boolean,
  ) {}

  startSession(session: string, directory: string, details: Details = {}): Promise<SessionState> {
    return this.#queue.run(() => this.#started(session, directory, details));
  }

  /** Another attempt with the same `turnId` belongs to the same turn. `notice` is left out if the session has had it. */
  startTurn(session: string, directory: string, details: Details): Promise<AgentReply> {
    return this.#queue.run(async () => {
      const state = await this.#started(session, directory, { conversation: details.conversation });
      const resumes = details.resumes || (details.turnId !== undefined && details.turnId === state.turnId);
      const reply = await this.#report('turn-start', session, directory, { ...details, resumes });
      // It takes no checkpoint for another attempt at a turn that is still open.
      if (!reply.failure) [state.running, state.turnId] = [true, details.turnId];
      if (reply.checkpoint) this.#bound = session;
      const notice = reply.notice === state.lastNotice ? undefined : reply.notice;
      state.lastNotice = reply.notice;
      return { ...reply, notice };
    });
  }

  /** Another conversation may have begun a turn meanwhile, so the process is given back to this one. */
  beforeTool(session: string, tool: string): Promise<void> {
    return this.#queue.run(async () => {
      const state = this.#sessions.get(session);
      if (!state) return;
      if (this.#bound !== session && this.#bound !== undefined) {
        this.#bound = session;
        await this.channel.bind(this.#event('bind', session, state.directory));
      }
      if (this.beforeTools && (state.running || state.subagents.size > 0))
        await this.#report('before-tool', session, state.directory, { tool });
    });
  }

  /** The turn ends where it began, whatever has become of the settings. An earlier turn's end may come late. */
  endTurn(session: string, details: Details): Promise<AgentReply> {
    return this.#queue.run(() => {
      const state = this.#sessions.get(session);
      if (!state?.running || (details.turnId ?? state.turnId) !== state.turnId) return {};
      [state.running, state.end] = [false, details];
      return this.#reportEnd(session, state);
    });
  }

  startSubagent(session: string, id: string): Promise<void> {
    return this.#queue.run(() => void this.#sessions.get(session)?.subagents.add(id));
  }

  endSubagent(session: string, id: string): Promise<AgentReply> {
    return this.#queue.run(() => {
      const state = this.#sessions.get(session);
      if (!state?.subagents.delete(id) || state.subagents.size > 0) return {};
      return state.running || !state.end ? {} : this.#reportEnd(session, state);
    });
  }

  /** The conversation is over, though the process lives on. */
  endSession(session: string): Promise<AgentReply> {
    return this.#queue.run(() => {
      const state = this.#sessions.get(session);
      this.#sessions.delete(session);
      const isOpen = state && (state.running || state.subagents.size > 0);
      return isOpen ? this.#report('turn-end', session, state.directory, { success: false }) : {};
    });
  }

  /** These harnesses take commands while the agent works. `words` is what the user typed after the command. */
  undoOrRedo(type: CommandName, session: string, directory: string, words: string): Promise<AgentReply> {
    return this.#queue.run(() =>
      this.#sessions.get(session)?.running
        ? failedReply({ type, runtime: this.runtime, directory }, turnOpenError())
        : this.#report(type, session, directory, { prompt: words }),
    );
  }

  /** Resolves when every event so far has been recorded. */
  recorded(): Promise<void> {
    return this.#queue.run(() => {});
  }

  /** Harnesses report no start for a conversation that they resume. */
  async #started(session: string, directory: string, details: Details): Promise<SessionState> {
    const known = this.#sessions.get(session);
    if (known?.directory === directory) return known;
    const state = { directory, running: false, subagents: new Set<string>() };
    this.#sessions.set(session, state);
    if ((await this.#report('session-start', session, directory, details)).checkpoint) this.#bound = session;
    return state;
  }

  #reportEnd(session: string, { directory, subagents, end }: SessionState): Promise<AgentReply> {
    return this.#report('turn-end', session, directory, { ...end, waiting: subagents.size > 0 });
  }

  #report(
    type: AgentEvent['type'],
    session: string,
    directory: string,
    details: Details & Pick<AgentEvent, 'waiting'>,
  ): Promise<AgentReply> {
    return this.channel.send({ ...details, ...this.#event(type, session, directory) });
  }

  #event(type: AgentEvent['type'], session: string, directory: string): AgentEvent {
    return { type, runtime: this.runtime, shared: this.shared, session, directory };
  }
}
