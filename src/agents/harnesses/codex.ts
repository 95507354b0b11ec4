import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { tolerating } from '../../system/errors.js';
import { UNREADABLE } from '../../system/processes.js';
import { type Harness, required, textOf } from './harness.js';

const PATIENCE_MS = 60_000;

interface Answer {
  id?: string;
  result?: { thread: { id: string } };
  error?: { message: string };
}

/** The terminal interface and the editors run all their conversations in one background server. */
function isAppServer(pid: number): boolean {
  const commandLine = tolerating(UNREADABLE, () => readFileSync(`/proc/${pid}/cmdline`, 'utf8')) ?? '';
  const words = commandLine.split('\0');
  return words.includes('app-server') && !words.includes('exec');
}

/** Asks an app server of our own, over JSON-RPC, and returns the new thread's id once that server has left. */
function forkThread(params: object): Promise<string> {
  return new Promise((resolve, reject) => {
    const server = spawn('codex', ['app-server'], {
      stdio: ['pipe', 'pipe', 'ignore'],
      timeout: PATIENCE_MS,
    });
    const send = (message: object): boolean => server.stdin.write(`${JSON.stringify(message)}\n`);
    let last: Answer | undefined;
    createInterface(server.stdout).on('line', (line) => {
      const answer = JSON.parse(line) as Answer;
      if (answer.id === 'fork' || (answer.id === 'hello' && answer.error)) {
        last = answer;
        server.stdin.end();
      } else if (answer.id === 'hello') {
        send({ method: 'initialized' });
        send({ id: 'fork', method: 'thread/fork', params });
      }
    });
    server.stdin.on('error', () => {}); // A server that has gone is reported below.
    server.on('error', (error) => reject(new Error(`cannot run codex: ${error.message}`)));
    server.on('close', () => {
      if (last?.result) resolve(last.result.thread.id);
      else reject(new Error(last?.error?.message ?? '`codex app-server` gave no answer'));
    });
    const hello = { clientInfo: { name: 'epochfs', version: '1' }, capabilities: { experimentalApi: true } };
    send({ id: 'hello', method: 'initialize', params: hello });
  });
}

export const codex: Harness = {
  events: {
    SessionStart: 'session-start',
    UserPromptSubmit: 'turn-start',
    PreToolUse: 'before-tool',
    Stop: 'turn-end',
    Interrupt: 'turn-end',
  },
  // It refuses every slash command but its own. `epochfs undo fails, why?` is a question for the model.
  command: /^epochfs (undo|redo)((?:\s+(?:\d+|-*force))*)$/,

  details: (input, pid) => ({
    turnId: textOf(input.turn_id),
    shared: isAppServer(pid),
    conversation: { thread_id: textOf(input.session_id) ?? null, turn_id: textOf(input.turn_id) ?? null },
  }),

  async fork(conversation, edge) {
    const id = await forkThread({
      threadId: required(conversation, 'thread_id'),
      [edge === 'start' ? 'beforeTurnId' : 'lastTurnId']: required(conversation, 'turn_id'),
      excludeTurns: true,
    });
    return ['codex', 'resume', id];
  },
};
