/** Gemini CLI runs no hook from its settings in a folder that it does not trust. */
import { realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { tolerating } from '../../../system/errors.js';
import { isWithin } from '../../../system/mounts.js';
import { UNREADABLE } from '../../../system/processes.js';
import { noCheckpointWarning, settingIn } from '../../install/warnings.js';

const real = (path: string): string =>
  tolerating([...UNREADABLE, 'ENOTDIR', 'ENOTCONN'], () => realpathSync(path)) ?? resolve(path);

/** Of the rules that cover the directory, the one with the longest path decides. */
function isListed(directory: string, list: string): boolean {
  const [rule] = Object.entries(settingIn(list, []) ?? {})
    .filter(([path, level]) => isWithin(real(level === 'TRUST_PARENT' ? dirname(path) : path), directory))
    .sort(([one], [other]) => other.length - one.length);
  return rule !== undefined && rule[1] !== 'DO_NOT_TRUST';
}

export function trustWarnings(directory: string, settings: string, list: string): string[] {
  const { GEMINI_RESTRICTED_MODE: restricted, GEMINI_CLI_TRUST_WORKSPACE: trusted } = process.env;
  if (restricted === 'true') return [noCheckpointWarning('GEMINI_RESTRICTED_MODE is true')];
  if (trusted === 'false') return [noCheckpointWarning('GEMINI_CLI_TRUST_WORKSPACE is false')];
  const asks = trusted !== 'true' && settingIn(settings, ['security', 'folderTrust', 'enabled']) !== false;
  if (!asks || isListed(directory, process.env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || list)) return [];
  const warning = noCheckpointWarning(`Gemini CLI does not trust ${directory}`);
  return [`${warning} Trust it when the agent asks, or with /permissions trust.`];
}
