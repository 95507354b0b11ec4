/** `epochfs/agents`: the SDK's part for harnesses. */
export type { AgentEvent, AgentReply, Conversation } from './events.js';
export {
  installPlugin,
  type PluginFile,
  type PluginResult,
  type PluginState,
  pluginStatus,
  uninstallPlugin,
} from './install/plugins.js';
export type { PluginOptions } from './install/runtime.js';
export { rewind, type RewindResult } from './rewind.js';
export type { RuntimeName } from './runtime-names.js';
export { handleEvent } from './turns.js';
