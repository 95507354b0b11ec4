import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Edge, type Harness, required, textOf } from './harness.js';
import { type Entry, parseEntries, writeEntries } from './transcripts.js';

/**
 * The messages up to an edge of a prompt's turn. They form a tree, in the order of writing, and the last one is where
 * the conversation resumes. The transcript is written late, so its size at the time of a hook would not do.
 */
function messagesUntil(entries: Entry[], prompt: string, edge: Edge): Entry[] {
  const tree = entries.filter(({ uuid, isSidechain }) => uuid && !isSidechain);
  const first = tree.findIndex(({ promptId }) => promptId === prompt);
  if (first < 0) throw new Error('its transcript does not have that turn');
  const next = tree.findIndex(({ promptId }, i) => i > first && promptId && promptId !== prompt);
  const parent = tree.findIndex(({ uuid }) => uuid === tree[first]!.parentUuid);
  const kept = tree.slice(0, edge === 'start' ? parent + 1 : next < 0 ? undefined : next);
  return kept.slice(0, kept.findLastIndex(({ type }) => type === 'user' || type === 'assistant') + 1);
}

export const claudeCode: Harness = {
  events: {
    SessionStart: 'session-start',
    UserPromptSubmit: 'turn-start',
    PreToolUse: 'before-tool',
    Stop: 'turn-end',
    StopFailure: 'turn-end',
    Interrupt: 'turn-end',
  },
  // `/undo` is its own, and restores only what its editing tools wrote.
  command: /^\/(undo|redo)-files(?:\s+(.*))?$/s,

  details: (input) => ({
    // `cwd` follows the agent's shell, which may leave the workspace in the middle of a turn.
    directory: textOf(process.env.CLAUDE_PROJECT_DIR) ?? textOf(input.cwd),
    turnId: textOf(input.prompt_id),
    conversation: {
      transcript: textOf(input.transcript_path) ?? null,
      prompt_id: textOf(input.prompt_id) ?? null,
    },
  }),

  async fork(conversation, edge) {
    const transcript = required(conversation, 'transcript');
    const entries = parseEntries(await readFile(transcript, 'utf8'));
    const messages = messagesUntil(entries, required(conversation, 'prompt_id'), edge);
    if (messages.length === 0) return ['claude'];
    const sessionId = randomUUID();
    await writeEntries(
      join(dirname(transcript), `${sessionId}.jsonl`),
      messages.map((message) => ({ ...message, sessionId })),
    );
    return ['claude', '--resume', sessionId];
  },
};
