/** The part of OpenClaw's plugin interface that is used. */

export interface Context {
  sessionId?: string;
  sessionKey?: string;
  agentId?: string;
  runId?: string;
  workspaceDir?: string;
  requesterSessionKey?: string;
  inputProvenance?: { sourceTool?: string };
}

interface Events {
  gateway_start: object;
  session_start: object;
  session_end: { sessionId: string; reason?: string; nextSessionId?: string };
  subagent_spawned: { childSessionKey: string };
  subagent_ended: { targetSessionKey: string };
  before_prompt_build: { prompt: string; currentUserMessage?: string };
  before_tool_call: { toolName: string };
  agent_end: { success: boolean };
  reply_payload_sending: { kind: string; sessionKey?: string; payload: { text?: string } };
}

export interface Api {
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
