/** How ws-ckpt ends a command. */
import { plain, print, printJson } from '../cli/terminal.js';
import type { EpochfsError, ErrorCode } from '../system/errors.js';

interface Translation {
  name: string;
  /** Goes before the message. */
  lead?: string;
  hint?: string;
}

/** Plugins tell the two kinds of "not found" apart by the words snapshot and workspace, so each has only its own. */
const TRANSLATIONS: Partial<Record<ErrorCode, Translation>> = {
  WORKSPACE_NOT_FOUND: { name: 'WorkspaceNotFound', hint: '`ws-ckpt init -w DIR` makes one, or mounts it' },
  NOT_MOUNTED: {
    name: 'WorkspaceNotFound',
    lead: 'workspace not found: ',
    hint: '`ws-ckpt init -w DIR` mounts it',
  },
  CHECKPOINT_NOT_FOUND: { name: 'SnapshotNotFound', hint: '`ws-ckpt list` shows the snapshots' },
  AMBIGUOUS_REF: { name: 'SnapshotNotFound' },
  CHECKPOINT_EXISTS: { name: 'SnapshotAlreadyExists' },
  CHECKPOINT_PINNED: { name: 'ConfirmationRequired' },
  INVALID_PATH: { name: 'InvalidPath' },
  NO_SPACE: { name: 'DiskSpaceInsufficient' },
  IO_ERROR: { name: 'IoError' },
  MOUNT_FAILED: { name: 'IoError' },
  SERVER_UNAVAILABLE: { name: 'InternalError', lead: 'Daemon is not running. Cause: ' },
  INTERNAL: { name: 'InternalError' },
};
const OCCUPIED: Translation = {
  name: 'CwdOccupied',
  lead: 'processes have cwd inside workspace, or files open there: ',
  hint: 'leave the directory, or end those processes',
};

function elapsed(): string {
  return (performance.now() / 1000).toFixed(3);
}

export function notice(text: string): void {
  process.stderr.write(`${plain(text)}\n`);
}

export function finish(lines: string[]): void {
  print([...lines, `Completed in ${elapsed()}s`]);
}

export function finishJson(value: object): void {
  printJson(Array.isArray(value) ? value : { ...value, elapsed_secs: Number(elapsed()) });
}

export function printProblem({ code, message, hint }: EpochfsError): void {
  const known = code === 'BUSY' && message.includes(' is in use by ') ? OCCUPIED : TRANSLATIONS[code];
  const text = message.replace(/^checkpoint /, 'snapshot ');
  notice(known ? `Error [${known.name}]: ${known.lead ?? ''}${text}` : `✗ ${text}`);
  if (known?.hint ?? hint) notice(`  Hint: ${known?.hint ?? hint}`);
}

export function printFailure(error: EpochfsError): void {
  printProblem(error);
  notice(`Failed after ${elapsed()}s`);
}
