/** Where GitHub Copilot CLI keeps things. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { directoryFrom } from '../shared/environment.js';

export function copilotFile(...names: string[]): string {
  return join(directoryFrom('COPILOT_HOME', join(homedir(), '.copilot')), ...names);
}
