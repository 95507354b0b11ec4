/** Other programs' `checkpoint` has subcommands and takes files. Here those words would silently become a name. */
import fs from 'node:fs';
import { basename } from 'node:path';
import type { Command } from 'commander';
import { word } from './terminal.js';

/** These are refused even alone. */
const SUBCOMMANDS = new Map([
  ['create', 'checkpoint'],
  ['list', 'list'],
  ['diff', 'diff'],
  ['revert', 'revert'],
  ['chain', 'chain'],
  ['prune', 'prune'],
]);
/** Alone, each of these is as likely to be a name. */
const WITH_OPERAND = ['show', 'delete', 'rollback', 'restore', 'pin', 'unpin'];

function refuse(command: Command, problem: string, meant: string[], name: string): never {
  const asName = name.includes('/') ? '' : `; \`epochfs checkpoint -s ${word(name)}\` takes it as a name`;
  command.showHelpAfterError(`hint: run \`epochfs ${meant.map(word).join(' ')}\`${asName}`);
  return command.error(`error: ${problem}`);
}

export function refuseSubcommand(command: Command, [first = '', ...rest]: string[]): void {
  const hasOperand = rest[0]?.startsWith('-') === false;
  const meant = SUBCOMMANDS.get(first) ?? (hasOperand && WITH_OPERAND.includes(first) ? first : undefined);
  if (meant === undefined) return;
  const workspace = command.getOptionValue('workspace') as string | undefined;
  const ref = ['diff', 'revert'].includes(meant) && !hasOperand ? ['latest'] : [];
  const isFile = (text: string): boolean => meant === 'checkpoint' && isFileName(text, true);
  const words = [meant, ...ref, ...(rest[0] && isFile(rest[0]) ? ['--only'] : []), ...rest];
  refuse(
    command,
    `checkpoint has no subcommand '${first}'`,
    workspace ? [...words, '-w', workspace] : words,
    first,
  );
}

/** A plain word is usually a name, even if a file has it too. */
function isFileName(text: string, evenPlain: boolean): boolean {
  if (!evenPlain && !/[./]/.test(text)) return false;
  if (!fs.existsSync(text)) return false;
  return basename(text) !== text || !fs.statSync(text).isDirectory();
}

export function refuseFiles(command: Command, operands: string[]): void {
  const evenPlain = command.parent!.args[0] === 'cp' || operands.length > 1;
  const [first] = operands;
  if (first === undefined || !operands.every((text) => isFileName(text, evenPlain))) return;
  refuse(
    command,
    `'${first}' is a file, and checkpoint takes a name`,
    ['checkpoint', '--only', ...operands],
    first,
  );
}
