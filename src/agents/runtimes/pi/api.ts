/** The part of pi's interface for extensions that the plugin uses. */

export interface Context {
  cwd: string;
  hasUI: boolean;
  ui: { notify(text: string, level: 'info' | 'warning'): void };
  sessionManager: {
    getSessionId(): string;
    getSessionFile(): string | undefined;
    getLeafId(): string | null;
  };
}

interface Events {
  session_start: object;
  session_shutdown: object;
  /** Only a user's message has a prompt. */
  before_agent_start: { prompt?: string };
  tool_call: { toolName: string };
  agent_end: { messages: { role: string; stopReason?: string }[] };
  agent_settled: { aborted: boolean };
}

export interface Api {
  on<Name extends keyof Events>(
    name: Name,
    handler: (event: Events[Name], context: Context) => unknown,
  ): void;
  registerCommand(
    name: string,
    command: { description: string; handler(words: string, context: Context): Promise<void> },
  ): void;
  registerMcpServer(name: string, server: { command: string; args: string[]; exposure: 'direct' }): void;
}
