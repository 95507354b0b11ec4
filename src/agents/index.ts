/** `epochfs/agents`: the SDK's part for harnesses. */
export type { AgentEvent, AgentReply, Conversation, EndRecord } from './hooks/events.js';
export type { LastHook } from './hooks/last-event.js';
export {
  findHarnesses,
  installPlugin,
  type PluginFile,
  type PluginResult,
  type PluginState,
  type PluginStatus,
  pluginStatus,
  uninstallPlugin,
} from './plugins.js';
export type { PluginOptions } from './install/installer.js';
export { rewind, type RewindResult } from './rewind.js';
export type { RuntimeName } from './runtimes/index.js';
export { handleEvent } from './hooks/turns.js';
