/** The part of dsh's plugin interface that is used. */

export interface SessionEvent {
  type: string;
  seq: number;
  data: { reason?: { kind: string } };
}

export interface Session {
  id: string;
  header: { cwd?: string; origin?: string; parentSession?: string; agentPreset?: string };
  /** A later version has the method instead. */
  events?: readonly SessionEvent[];
  snapshotEvents?(): readonly SessionEvent[];
}

export interface Agent {
  session: Session;
}

export interface Message {
  content: { text?: string }[];
  source: { kind: string; plugin?: string; round?: number };
}

export interface Decision {
  kind: 'enter' | 'reject';
  messages: Message[];
}

export type Result<T> =
  { ok: true; value: T } | { ok: false; error: { code: string; message: string; details: object } };

type SessionCall = (request: {
  rpcId: string;
  payload: object;
}) => Promise<{ result: Result<{ sessionId: string }> }>;

export interface Command {
  name: string;
  description: string;
  input?: { hint: string };
  handler(invocation: {
    agent: Agent;
    rawInput: string;
  }): Promise<{ kind: 'success' | 'error'; text: string }>;
}

export interface Services {
  sessions: { get(id: string): Session | undefined };
  commands: { register(command: Command): unknown };
  apiProxy: { sessions: { fork: SessionCall; create: SessionCall } };
  workspaceRegistry: { list(): { id: string; sessionIds: string[] }[] };
  webServer: { port: number };
  connection: {
    rpc: {
      handle(
        channel: string,
        handler: (endpoint: string, payload: Record<string, unknown>) => Promise<Result<unknown>>,
        options: { authority: 'loopback' },
      ): unknown;
    };
  };
}

interface Events {
  'agent/session-start'(event: { agent: Agent }): void;
  'agent/pre-step'(
    event: { agent: Agent; messages: Message[]; step: number },
    next: () => Promise<Decision>,
  ): Promise<Decision>;
  'tools/pre-execute'(call: { name: string; agent?: Agent }, next: () => Promise<unknown>): Promise<unknown>;
  'session/event'(session: Session, event: SessionEvent): void;
  'session/flush'(): Promise<void>;
}

export interface Context {
  on<Name extends keyof Events>(name: Name, listener: Events[Name]): unknown;
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined;
  /** Runs `use` in the profiles that have these services. */
  inject<Name extends keyof Services>(
    names: Name[],
    use: (context: Context & Pick<Services, Name>) => void,
  ): unknown;
  /** `start` returns what cleans up when the plugin is unloaded. */
  effect(start: () => () => unknown): unknown;
}
