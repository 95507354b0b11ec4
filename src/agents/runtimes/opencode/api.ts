/** The part of OpenCode's interface for plugins that ours uses. */

export interface Api {
  directory: string;
  client: {
    session: { get(request: { path: { id: string } }): Promise<{ data?: { parentID?: string } }> };
    tui: {
      showToast(request: { body: { message: string; variant: string; duration: number } }): Promise<unknown>;
    };
  };
}

export interface Part {
  id: string;
  messageID: string;
  sessionID: string;
  type: string;
  text?: string;
  /** OpenCode wrote it, and not the user. */
  synthetic?: boolean;
}

export interface Message {
  id: string;
  sessionID: string;
  role: string;
  time: { created: number };
  /** Why the model stopped. */
  finish?: string;
  error?: object;
}

export type BusEvent =
  | { type: 'session.status'; properties: { sessionID: string; status: { type: string } } }
  | { type: 'message.updated'; properties: { info: Message } };

export interface Hooks {
  config(config: { command?: object; mcp?: object }): void;
  /** OpenCode does not wait for it. */
  event(input: { event: BusEvent }): void;
  'chat.message'(input: object, output: { message: Message; parts: Part[] }): Promise<void>;
  'tool.execute.before'(input: { sessionID: string; tool: string }): Promise<void>;
  'command.execute.before'(input: { sessionID: string; command: string; arguments: string }): Promise<void>;
  dispose(): Promise<void>;
}
