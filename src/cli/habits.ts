/** Other programs' `checkpoint` has subcommands and takes files. Here those words would silently become a name. */
import fs from 'node:fs';
import { basename } from 'node:path';
import type { Command } from 'commander';
import { word } from './terminal.js';

/** These are refused even alone. */
const SUBCOMMANDS = new Map([
  ['create', 'checkpoint'],
  ['list', 'list'],
  ['ls', 'list'],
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

const SPLIT_TIME =
  /\0(@(?:[\d.]+|an?)(?:\0?[a-z]+\0[\d.]+)*\0?[a-z]+\0ago|@(?:\d{4}-\d\d-\d\d|today|yesterday)\0\d\d?:[\d:]+(?:\0?[ap]m)?)\0/i;

const SPLIT_QUANTITY =
  /\0--[a-z-]+\0([\d.]+\0(?:(?:sec|min)(?:ond|ute)?s?|(?:hour|day|week|month|year)s?|[kmgt]i?b))\0/i;

/** For a command that has failed: a shell splits a time or a size that has spaces into several words. */
export function quotingHint(words: string[]): string | undefined {
  const line = `\0${words.join('\0')}\0`;
  // These patterns are slow to compile.
  const time = line.includes('\0@') ? SPLIT_TIME.exec(line)?.[1] : undefined;
  const quantity = line.includes('\0--') ? SPLIT_QUANTITY.exec(line)?.[1] : undefined;
  const split = time ?? quantity;
  return (
    split && `put a ${time ? 'time' : 'value'} that has spaces in quotes: "${split.replaceAll('\0', ' ')}"`
  );
}

/** For `protect` and `exclude`, where the word would silently become a rule. */
export function refuseList(command: Command): void {
  const [first = '', ...rest] = command.args;
  if (rest.length > 0 || !['list', 'ls'].includes(first) || command.getOptionValue('remove')) return;
  command.showHelpAfterError(
    `hint: run \`epochfs ${command.name()} --list\`; a path of that name is ./${first}`,
  );
  command.error(`error: ${command.name()} has no subcommand '${first}'`);
}

/** For `undo` and `rollback`, which take no paths, once they have failed. */
export function revertHint([name = '', ...rest]: string[]): string | undefined {
  const file = ['undo', 'rollback'].includes(name) && rest.at(-1);
  if (!file || rest.some((one) => one.startsWith('-')) || !/[./]/.test(file)) return undefined;
  if (name === 'rollback' && rest.length < 2) return undefined;
  const ref = name === 'rollback' ? word(rest[0]!) : 'REF';
  return `to restore only some paths, run \`epochfs revert ${ref} ${word(file)}\``;
}
