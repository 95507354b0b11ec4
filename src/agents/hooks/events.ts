/** What a harness tells epochfs, in words that no harness owns, and what it gets back. */

export const EVENT_TYPES = [
  'session-start',
  'turn-start',
  /** Before a tool that may write. */
  'before-tool',
  /** Before such a tool, for a `shared` process that wants no checkpoint there. */
  'bind',
  'turn-end',
  /** The user's own commands. */
  'undo',
  'redo',
] as const;

/** Where a conversation stands, in whatever terms its harness needs to fork it there. */
export type Conversation = Record<string, string | number | null>;

/** A line that a harness adds to its log when a turn stops. */
export interface EndRecord {
  /** The log's absolute path. */
  file: string;
  /** The log's size when the turn began. */
  offset: number;
  /** The line holds all of these. */
  texts: string[];
  /** It also holds at least one of these. */
  oneOf?: string[];
}

/** One event of a harness. `epochfs hook NAME` reads it as JSON, without `runtime`. */
export interface AgentEvent {
  /**
   * It is `session-start`, `turn-start`, `before-tool`, `turn-end`, `undo` or `redo`; or `bind`, which is
   * `before-tool` without the checkpoint.
   */
  type: (typeof EVENT_TYPES)[number];
  /** The harness, as `plugin install --runtime` names it. */
  runtime: string;
  /** The command that starts the harness, for advice to the user. The default is `runtime`. */
  program?: string;
  /** The conversation's id. */
  session: string;
  /** Where the agent works: a workspace, or a directory in one. */
  directory: string;
  /**
   * The harness's process, which is bound to the session. A turn lasts no longer than it. The default is the
   * caller of `handleEvent`, or the hook's nearest ancestor that is no shell or that reads a terminal.
   */
  pid?: number;
  /** True if that process holds other conversations too. What it has started so far then stays in their sessions. */
  shared?: boolean;
  /** The user's prompt. For `undo` and `redo`, what the user typed after the command. */
  prompt?: string;
  /** The harness's own id for the turn. A start that is reported twice then counts once. */
  turnId?: string;
  /** The tool's name. It goes into the checkpoint's metadata, as `success` and `conversation` do. */
  tool?: string;
  /** True if a subagent raised it. It has no turns of its own; `session` is its parent's. */
  subagent?: boolean;
  /**
   * True at a `turn-start` that nobody asked for, as when background work wakes the agent. The session's latest turn
   * then goes on, unless files have gone back since it. At a `before-tool`, it opens that turn again if it has ended.
   */
  resumes?: boolean;
  /** True at a `turn-end` while subagents are still at work. The turn stays open until the next `turn-end`. */
  waiting?: boolean;
  /**
   * True if the harness sends this event at other times too. A `turn-start` with the latest turn's `turnId` then goes
   * on with that turn. A `turn-end` is passed over if it has another `turnId`, or if the turn waits for subagents.
   */
  ambiguous?: boolean;
  /** For a harness that does not report every end of a turn. The server then looks for it in the harness's log. */
  endRecord?: EndRecord;
  /** How the turn ended. If it is false, the turn was cut short. */
  success?: boolean;
  conversation?: Conversation;
  /** More fields for the checkpoint's metadata. */
  metadata?: Record<string, unknown>;
}

export interface AgentReply {
  /** The name of the checkpoint that was taken. After `undo` or `redo`, the one that the files went to. */
  checkpoint?: string;
  /** For the user's eyes. */
  notice?: string;
  /** For the model, with this turn's prompt. */
  context?: string;
  /** The error code, if the event was not recorded. `notice` then says why. */
  failure?: string;
}

/** The metadata of the checkpoints that events take. */
export interface TurnMetadata {
  runtime: string;
  event: AgentEvent['type'];
  turn_id?: string;
  tool?: string;
  success?: boolean;
  waiting?: boolean;
  conversation?: Conversation;
}
