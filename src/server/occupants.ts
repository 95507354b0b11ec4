import { EpochfsError } from '../system/errors.js';
import type { Occupant } from '../system/processes.js';

const NAMED = 10;

/** Those that count: an exempt process may stand in the directory, but not have a file there open. */
export function withoutExempt(occupants: Occupant[], exempt: number[]): Occupant[] {
  return occupants.filter(({ pid, hasFileOpen }) => hasFileOpen || !exempt.includes(pid));
}

export function inUse(path: string, occupants: Occupant[], withForce: string): EpochfsError {
  const names = occupants.slice(0, NAMED).map(({ pid, command }) => `${command} (pid ${pid})`);
  const more = occupants.length > NAMED ? ` and ${occupants.length - NAMED} more` : '';
  return new EpochfsError(
    'BUSY',
    `${path} is in use by ${names.join(', ') || 'another process'}${more}`,
    `leave the directory or end those processes; with --force ${withForce}`,
  );
}
