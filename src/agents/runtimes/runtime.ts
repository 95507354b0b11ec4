import type { Conversation } from '../hooks/events.js';
import type { HookOptions } from '../hooks/input.js';
import type { Installer } from '../install/installer.js';
import type { TurnEdge } from './shared/conversations.js';

/** The modules of one harness. Each is loaded only when it is needed, since a hook is a new process at every event. */
export interface Runtime {
  /** What else people call it, in lower-case letters alone. */
  aliases?: string[];
  install(): Promise<{ installer: Installer }>;
  /** For a harness that runs `epochfs hook NAME`. It gets standard input, and its answer is printed as JSON. */
  hook?(): Promise<{ answerHook(text: string, options: HookOptions): Promise<object> }>;
  /** For `epochfs rewind`. It makes a conversation that stops at that edge, and gives the command that resumes it. */
  fork?(): Promise<{ forkConversation(conversation: Conversation, edge: TurnEdge): Promise<string[]> }>;
}
