/** The channel of a harness that may run on Bun, where the SDK could start no server. Each event is a hook's process. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { EpochfsError } from '../../system/errors.js';
import type { AgentEvent, AgentReply } from './events.js';
import { failedReply, startOfPrompt } from './messages.js';
import type { Channel } from './reporter.js';

/** What the installed file passes to such a plugin. */
export interface PluginSetup {
  /** What runs epochfs. */
  command: [node: string, program: string];
  beforeTools: boolean;
}

/** Longer than the hook itself waits for the server. */
const TIMEOUT_MS = 30_000;

export function viaCommand([node, program]: PluginSetup['command']): Channel {
  const send = async (event: AgentEvent): Promise<AgentReply> => {
    try {
      const hook = promisify(execFile)(node, [program, 'hook', event.runtime], { timeout: TIMEOUT_MS });
      const prompt = event.prompt && startOfPrompt(event.prompt);
      // A hook that has gone is reported below.
      hook.child.stdin?.on('error', () => {}).end(JSON.stringify({ ...event, prompt, pid: process.pid }));
      return JSON.parse((await hook).stdout) as AgentReply;
    } catch {
      const hint = `run \`epochfs plugin install --runtime ${event.runtime}\` again`;
      return failedReply(event, new EpochfsError('IO_ERROR', `${node} could not run ${program}`, hint));
    }
  };
  return { send, bind: send };
}
