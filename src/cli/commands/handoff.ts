/** The handoff commands. What they do is in `../handoffs`. */
import type { Command } from 'commander';
import { operations } from '../../api/operations/index.js';
import { codeOf, EpochfsError } from '../../system/errors.js';
import { atMostOne, openWorkspace } from '../command.js';
import * as actions from '../handoffs/actions.js';
import { addOperation, inOpenWorkspace, type Invocation } from '../operation.js';
import { nonBlank } from '../values.js';

const TARGETS = operations.resume.input.target.choices;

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
    { examples: examples.save, operands: ['label'] },
    inOpenWorkspace(actions.save),
  );
  addOperation(program, 'verify', { examples: examples.verify, operands: ['ref'] }, actions.verify);
  addOperation(program, 'resume', { examples: examples.resume }, resume)
    .argument('[target]', 'who will read it, as for --target; or the handoff', nonBlank)
    .option('-o, --output <file>', 'write it there', nonBlank);
  addOperation(program, 'replay', { examples: examples.replay, operands: ['ref'] }, actions.replay);
  addOperation(program, 'restore', { examples: examples.restore, operands: ['ref'] }, restore).option(
    '-y, --yes',
    'confirm --in-place',
  );
}
