/** The processes that use a directory, and what a mount over it means for each. */
import { EpochfsError } from '../system/errors.js';
import { type Occupant, occupantsOf } from '../system/occupants.js';
import {
  isBystander,
  isEditor,
  isIdleShell,
  isTerminalEditor,
  type Named,
  namesOf,
} from '../system/program-kinds.js';
import { watchersOf } from '../system/watchers.js';

/** Those that count: an exempt process may stand in the directory, but not have a file there open. */
export function withoutExempt(occupants: Occupant[], exempt: number[]): Occupant[] {
  return occupants.filter(({ pid, hasFileOpen }) => hasFileOpen || !exempt.includes(pid));
}

export function inUse(path: string, occupants: Occupant[], withForce: string): EpochfsError {
  return new EpochfsError(
    'BUSY',
    `${path} is in use by ${namesOf(occupants) || 'another process'}`,
    `leave the directory or end those processes; with --force ${withForce}`,
  );
}

function blocksMount(occupant: Occupant): boolean {
  return occupant.hasFileOpen || !(isIdleShell(occupant) || isBystander(occupant));
}

function refusal(path: string, blocking: Occupant[]): EpochfsError {
  const error = inUse(path, blocking, 'what they write bypasses the mount, and is kept');
  if (!blocking.some(isTerminalEditor)) return error;
  const hint = `save your work and close the editor, then reload it after the mount; otherwise ${error.hint}`;
  return new EpochfsError('BUSY', error.message, hint);
}

/**
 * Call it before a mount. It refuses if a program would go on writing to the covered directory, unless `force` is
 * set. It returns what the user must do about the processes that stay behind.
 */
export async function checkOccupants(
  path: string,
  { force, exempt }: { force?: boolean; exempt: number[] },
): Promise<string[]> {
  const occupants = withoutExempt(occupantsOf(path, 'written'), exempt);
  const blocking = occupants.filter(blocksMount);
  if (blocking.length > 0 && !force) throw refusal(path, blocking);
  const editors = occupants.filter(isEditor);
  const watching = (await watchersOf(path)).filter(
    ({ pid }) => !editors.some((editor) => editor.pid === pid),
  );
  const advice: [Named[], string][] = [
    [occupants.filter(isIdleShell), 'these shells still stand in the old directory, so run `cd .` in each'],
    [[...editors, ...watching], 'these editors or file watchers still see the old directory, so reload them'],
  ];
  return advice.flatMap(([processes, text]) =>
    processes.length > 0 ? `${text}: ${namesOf(processes)}` : [],
  );
}
