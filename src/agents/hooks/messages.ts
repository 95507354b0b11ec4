/** What the user and the model are told. File names are quoted, so that none can pass for our own words. */
import type { ApplyResult, Change, UndoResult } from '../../api/results/index.js';
import { EpochfsError, toEpochfsError } from '../../system/errors.js';
import type { AgentEvent, AgentReply } from './events.js';

const LISTED = 30;
const PROMPT_LENGTH = 200;
const STATES = { added: 'back', removed: 'gone', modified: 'changed', renamed: 'moved' };

export const COMMANDS = ['undo', 'redo'] as const;
export const COMMAND_FLAGS = { undo: ['force', 'markers', 'git'], redo: ['force', 'markers'] };
export const COMMAND_HINT = '[steps] [--markers] [--force]';
export const COMMAND_SUMMARIES = {
  undo: 'Take back what the last turn did to the files, shell commands included',
  redo: 'Make again the file changes that the last undo took back',
};

/** A command that is typed as a prompt. `epochfs undo fails, why?` is a question for the model. */
export const TYPED_COMMAND = /^epochfs (undo|redo)((?:\s+(?:\d+|-*(?:force|markers|git)))*)$/;
/** What a slash command of ours expands to, for a hook that does not see its name. */
export const EXPANDED_COMMAND = /^epochfs:(undo|redo)(?:\s+(.*))?$/s;

export type CommandName = (typeof COMMANDS)[number];

export function turnOpenError(): EpochfsError {
  return new EpochfsError('TURN_OPEN', 'the agent is at work', 'stop it, or wait');
}

/** `lead` says what the error has prevented. */
export function noticeOf(error: unknown, lead?: string): string {
  const { message, hint } = toEpochfsError(error);
  const notice = `epochfs: ${lead ? `${lead}: ` : ''}${message}.${hint ? ` Next: ${hint}.` : ''}`;
  return notice.replace(/\p{Cc}/gu, '\ufffd');
}

/** For a harness that shows the user nothing of what a hook says. */
export function relayedNotice(notice: string): string {
  return `Pass this warning on to the user. ${notice}`;
}

export function startOfPrompt(prompt: string): string {
  const line = prompt
    .trimStart()
    .slice(0, 8 * PROMPT_LENGTH)
    .replace(/\s+/g, ' ');
  return [...line].slice(0, PROMPT_LENGTH).join('').trimEnd();
}

function listOf(changes: Change[]): string[] {
  const line = ({ kind, path, from }: Change): string =>
    `- ${STATES[kind]}: ${JSON.stringify(path)}${from === undefined ? '' : ` (from ${JSON.stringify(from)})`}`;
  const more = changes.length > LISTED ? [`- and ${changes.length - LISTED} more`] : [];
  return [...changes.slice(0, LISTED).map(line), ...more];
}

export function restoredFilesContext(root: string, changes: Change[]): string {
  return [
    `epochfs: since your last turn, files in ${JSON.stringify(root)} were restored from a checkpoint. These are no longer as you left them:`,
    ...listOf(changes),
    'Read a file again before you rely on it. Do not make the changes again unless you are asked to.',
  ].join('\n');
}

function sentence(lead: string, names: string[] = []): string[] {
  const listed = names.slice(0, LISTED).map((name) => JSON.stringify(name));
  return names.length > 0 ? [`${lead}: ${listed.join(', ')}${names.length > LISTED ? ', …' : ''}.`] : [];
}

/** `withGit` says whether git's refs and index were to go back too. */
export function restoredNotice(
  type: AgentEvent['type'],
  result: ApplyResult & Partial<UndoResult>,
  withGit = false,
): string {
  const { target, changes, step, stuckInGit, keptRepositories, gitConflicts } = result;
  const offer = stuckInGit.length > 0 ? '' : ` unless you add --git${gitConflicts?.length ? ' --force' : ''}`;
  const isRepositoryKept = stuckInGit.length + keptRepositories.length > 0;
  const isIdle = changes.length === 0 && step?.turn && !withGit;
  return [
    isIdle
      ? `epochfs: turn ${step.turn} left no file to take back. The next undo goes on to the turn before.`
      : `epochfs: the files went ${type === 'undo' ? 'back' : 'forward'} to ${target}.`,
    ...listOf(changes),
    ...sentence("Others' edits stay in", [
      ...new Set([...result.merged, ...result.kept, ...(result.left ?? [])]),
    ]),
    ...sentence('There are conflict markers in', result.marked),
    ...sentence(withGit ? 'In git, these went back' : `In git, these stay${offer}`, result.git),
    ...sentence('In git, these cannot go back', stuckInGit),
    ...(isRepositoryKept
      ? [
          `\`epochfs rollback ${target}\` brings the old repository back, with the whole workspace as it was then.`,
        ]
      : []),
  ].join('\n');
}

function restartAdvice({ runtime, program = runtime }: Pick<AgentEvent, 'runtime' | 'program'>): string {
  return `Quit, and start again with \`epochfs run -- ${program}\`.`;
}

export function startedBeforeMountNotice(event: AgentEvent): string {
  return `epochfs: the agent was started before the mount, so its writes may bypass it. ${restartAdvice(event)}`;
}

export function failedReply(event: Omit<AgentEvent, 'session'>, error: unknown): AgentReply {
  const { type, directory } = event;
  const { code } = toEpochfsError(error);
  if (code === 'WORKSPACE_NOT_FOUND' || code === 'NOT_MOUNTED') {
    const state = code === 'NOT_MOUNTED' ? 'is not mounted' : 'is not protected';
    const notice = `epochfs: ${JSON.stringify(directory)} ${state}, so nothing here can be undone.`;
    return { failure: code, notice: `${notice} ${restartAdvice(event)}` };
  }
  const lead = type === 'undo' || type === 'redo' ? `cannot ${type}` : 'no checkpoint was taken';
  return { failure: code, notice: noticeOf(error, lead) };
}
