import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { AddonSocket } from '../home/addon-socket.js';
import { Connection } from '../home/connection.js';
import { fullDiskNotices } from '../home/space-notes.js';
import { type EpochfsError, toEpochfsError } from '../system/errors.js';
import { packagePath } from '../system/package.js';
import { note, plain, standardOutput, warn } from './terminal.js';

const [FAILURE, BAD_USAGE] = [1, 2];

export function createProgram(name: string, description: string): Command {
  const manifest = readFileSync(packagePath('package.json'), 'utf8');
  const { version } = JSON.parse(manifest) as { version: string };
  return new Command(name)
    .description(description)
    .version(`${name} ${version}`)
    .enablePositionalOptions()
    .showHelpAfterError('hint: add --help to see the usage')
    .configureOutput({
      writeOut: (text) => standardOutput().write(text),
      outputError: (text, write) => write(text.split('\n').map(plain).join('\n')),
    })
    .exitOverride();
}

/** Runs the command line, and turns whatever goes wrong into a message and an exit code. */
export async function runCommandLine(
  program: Command,
  onFailure: (error: EpochfsError) => void,
): Promise<void> {
  program.hook(
    'preAction',
    () => void process.prependListener('exit', () => fullDiskNotices().forEach(warn)),
  );
  Connection.newSocket = (listener) => new AddonSocket(listener);
  Connection.onWait = (what) => note(`waiting for ${what}`);
  const noted = new Set<string>();
  Connection.onNote = (text) => void (noted.size < noted.add(text).size && note(text));
  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : BAD_USAGE;
    } else {
      process.exitCode ||= FAILURE;
      onFailure(toEpochfsError(error));
    }
  }
}
