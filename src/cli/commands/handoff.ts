/** The flags of the handoff commands. What they do is in `../handoffs`, and is loaded when one of them runs. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { codeOf, EpochfsError } from '../../system/errors.js';
import { addWorkspaceCommand, atMostOne, nonBlank } from '../command.js';
import type * as Actions from '../handoffs/actions.js';

const REF = 'a label, a name, a unique prefix, or latest';
const TARGETS = ['claude', 'codex', 'glm', 'plain'] as const;

function actions(): Promise<typeof Actions> {
  return import('../handoffs/actions.js');
}

function each(value: string, earlier: string[] = []): string[] {
  return [...earlier, nonBlank(value)];
}

function seconds(value: string): number {
  if (!/^\d*\.?\d+$/.test(value)) throw new InvalidArgumentError('Give a number of seconds.');
  return Number(value);
}

function addSaveCommand(program: Command): void {
  addWorkspaceCommand(program, 'save', 'Take a checkpoint with a handoff for the next agent', [
    'save lru --agent claude --goal "Bound the cache" --next "Add expiry" --test "npm test"',
    'save lru --semantic handoff.json',
  ])
    .argument('[label]', 'it may repeat, and then means the newest', nonBlank)
    .option('--agent <name>', 'who did the work', nonBlank)
    .option('--goal <text>', 'what the work is for', nonBlank)
    .option('--status <text>', 'how far it has come (default: in_progress)', nonBlank)
    .option('--completed <text>', 'something that is done; repeatable', each)
    .option('--decision <text>', 'a choice and its reason; repeatable', each)
    .option('--constraint <text>', 'something that must hold; repeatable', each)
    .option('--blocker <text>', 'what is in the way; repeatable', each)
    .option('--next <text>', 'what to do next; repeatable', each)
    .option('--do-not <path>', 'a path or pattern to leave alone; repeatable', each)
    .option('--test <command>', 'run it on the saved files and record the result; repeatable', each)
    .option('--timeout <seconds>', 'for each test (default: 600)', seconds)
    .option('--semantic <file>', 'read claims and tests from this JSON file; - is standard input', nonBlank)
    .option('--parent <ref>', 'the handoff that it continues (default: the last on this line)', nonBlank)
    .option('--session <id>', 'the session that it belongs to', nonBlank)
    .action(async (label: string | undefined, flags: Actions.SaveFlags) =>
      (await actions()).save(label, flags),
    );
}

function addResumeCommand(program: Command): void {
  addWorkspaceCommand(program, 'resume', 'Verify a handoff, and write it as Markdown for the next agent', [
    'resume codex',
    'resume claude --checkpoint lru --output /tmp/handoff.md',
  ])
    .argument('[target]', `who will read it: ${TARGETS.join(', ')} (the default); or the handoff`, nonBlank)
    .addOption(new Option('--target <target>', 'the reader, as an option').choices(TARGETS))
    .option('--checkpoint <ref>', 'the handoff (default: the latest)', nonBlank)
    .option('-o, --output <file>', 'write it there', nonBlank)
    .action(async (word: string | undefined, flags: Actions.ResumeFlags, command: Command) => {
      const named = TARGETS.find((target) => target === word?.toLowerCase());
      if (word !== undefined && !named && flags.checkpoint !== undefined)
        command.error(`error: unknown target '${word}'; give one of ${TARGETS.join(', ')}`);
      const target = atMostOne(command, 'TARGET and --target', [named, flags.target]);
      const ref = named ? undefined : word;
      await (
        await actions()
      )
        .resume(flags.checkpoint ?? ref, { ...flags, target })
        .catch((error: unknown) => {
          if (ref === undefined || codeOf(error) !== 'CHECKPOINT_NOT_FOUND') throw error;
          throw new EpochfsError(
            'CHECKPOINT_NOT_FOUND',
            `'${ref}' is neither a target nor a handoff`,
            `the targets are ${TARGETS.join(', ')}, and \`epochfs list --handoffs\` shows the handoffs`,
          );
        });
    });
}

function addRestoreCommand(program: Command): void {
  addWorkspaceCommand(program, 'restore', "Open a handoff's files in a new directory, or roll back to them", [
    'restore lru --path ../app-lru',
    'restore lru --in-place --yes',
  ])
    .argument('<ref>', REF, nonBlank)
    .option('--path <dir>', 'a new or empty directory (default: beside the workspace)', nonBlank)
    .addOption(new Option('--in-place', 'roll the workspace back instead').conflicts('path'))
    .option('-y, --yes', 'confirm --in-place')
    .action(async (ref: string, flags: Actions.RestoreFlags, command: Command) => {
      if (flags.inPlace && !flags.yes)
        command.error('error: --in-place replaces the live tree, after saving it; add --yes to confirm');
      await (await actions()).restore(ref, flags);
    });
}

export function addHandoffCommands(program: Command): void {
  addSaveCommand(program);

  addWorkspaceCommand(program, 'verify', 'Check that a handoff is intact, and what has drifted since', [
    'verify',
    'verify lru --json',
  ])
    .argument('[ref]', REF, nonBlank, 'latest')
    .option('--deep', 'read every saved byte again, even if no file of the store has changed')
    .action(async (ref: string, flags: Actions.VerifyFlags) => (await actions()).verify(ref, flags));

  addResumeCommand(program);

  addWorkspaceCommand(program, 'replay', "Run a handoff's test commands again, and compare the results", [
    'replay',
    'replay lru --at-checkpoint',
  ])
    .argument('[ref]', REF, nonBlank, 'latest')
    .option('--at-checkpoint', 'run them on the saved files, not the present ones')
    .option('--timeout <seconds>', 'for each command (default: as recorded)', seconds)
    .action(async (ref: string, flags: Actions.ReplayFlags) => (await actions()).replay(ref, flags));

  addRestoreCommand(program);
}
