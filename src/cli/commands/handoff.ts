/** The handoff commands. What they do is in `../handoffs`. */
import type { Command } from 'commander';
import { operations } from '../../api/operations/index.js';
import { codeOf, EpochfsError } from '../../system/errors.js';
import { atMostOne, openWorkspace } from '../command.js';
import * as actions from '../handoffs/actions.js';
import { addOperation, inOpenWorkspace, type Invocation } from '../operation.js';
import { hostPath, nonBlank } from '../values.js';

const TARGETS = operations.resume.input.target.choices;

const DETAILS = {
  save: `The agent defaults to unknown, and the status is free text. A test that fails does not fail the
command. A signal ends a running test and gives the exit code 128 plus its number; the checkpoint
then stays, with no handoff.`,
  verify: `It runs no test. The exit code is 0 for the verdict clean, 1 for drift, and 2 for unknown, failed or
any error.`,
  resume: `Each target but plain gets a preamble that explains the tags. The exit code is 0 despite drift, and
2 if integrity fails.`,
  replay: `They run in a throwaway fork. The exit code is 2 after a timeout or any error, else 1 after a
regression, else 0.`,
  restore: `The REF may be any checkpoint, but one with a handoff must be intact. The new directory is a fork,
by default at WORKSPACE-NAME.`,
};

/** The one word after `resume` is a reader if it can be, and otherwise a handoff. */
async function resume({ command, flags, given }: Invocation<'resume', { output?: string }>): Promise<void> {
  const [word] = command.args;
  const named = TARGETS.find((target) => target === word?.toLowerCase());
  if (word !== undefined && !named && given.ref !== undefined)
    command.error(`error: unknown target '${word}'; give one of ${TARGETS.join(', ')}`);
  const target = atMostOne(command, 'TARGET and --target', [named, given.target]);
  const ref = named ? undefined : word;
  await actions
    .resume(await openWorkspace(flags), { ...given, ref: given.ref ?? ref, target }, flags)
    .catch((error: unknown) => {
      if (ref === undefined || codeOf(error) !== 'CHECKPOINT_NOT_FOUND') throw error;
      throw new EpochfsError(
        'CHECKPOINT_NOT_FOUND',
        `'${ref}' is neither a target nor a handoff`,
        `the targets are ${TARGETS.join(', ')}, and \`epochfs list --handoffs\` shows the handoffs`,
      );
    });
}

async function restore(invocation: Invocation<'restore', { yes?: boolean }>): Promise<void> {
  const { command, flags, given } = invocation;
  atMostOne<unknown>(command, '--in-place and --path', [given.inPlace, given.path]);
  if (given.inPlace && !flags.yes)
    command.error('error: --in-place replaces the live tree, after saving it; add --yes to confirm');
  await inOpenWorkspace<'restore'>(actions.restore)(invocation);
}

export function addHandoffCommands(program: Command): void {
  const examples = {
    save: [
      'save lru --agent claude --goal "Bound the cache" --next "Add expiry" --test "npm test"',
      'save lru --semantic handoff.json',
    ],
    verify: ['verify', 'verify lru --json'],
    resume: ['resume codex', 'resume claude --checkpoint lru --output /tmp/handoff.md'],
    replay: ['replay', 'replay lru --at-checkpoint'],
    restore: ['restore lru --path ../app-lru', 'restore lru --in-place --yes'],
  };
  addOperation(
    program,
    'save',
    { details: DETAILS.save, examples: examples.save, operands: ['label'] },
    inOpenWorkspace(actions.save),
  );
  addOperation(
    program,
    'verify',
    { details: DETAILS.verify, examples: examples.verify, operands: ['ref'] },
    actions.verify,
  );
  addOperation(program, 'resume', { details: DETAILS.resume, examples: examples.resume }, resume)
    .argument('[target]', 'who will read it, as for --target; or the handoff', nonBlank)
    .option('-o, --output <file>', 'write it there', hostPath);
  addOperation(
    program,
    'replay',
    { details: DETAILS.replay, examples: examples.replay, operands: ['ref'] },
    actions.replay,
  );
  addOperation(
    program,
    'restore',
    { details: DETAILS.restore, examples: examples.restore, operands: ['ref'] },
    restore,
  ).option('-y, --yes', 'confirm --in-place');
}
