/** Codex forks a thread itself, when its app server is asked to. */
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Conversation } from '../../hooks/events.js';
import { requiredField, type TurnEdge } from '../shared/conversations.js';

const TIMEOUT_MS = 60_000;

interface Answer {
  id?: string;
  result?: { thread: { id: string } };
  error?: { message: string };
}

/** Asks an app server of our own, over JSON-RPC, and returns the new thread's id once that server has left. */
function forkThread(params: object): Promise<string> {
  return new Promise((resolve, reject) => {
    const server = spawn('codex', ['app-server'], {
      stdio: ['pipe', 'pipe', 'ignore'],
      timeout: TIMEOUT_MS,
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

export async function forkConversation(conversation: Conversation, edge: TurnEdge): Promise<string[]> {
  const id = await forkThread({
    threadId: requiredField(conversation, 'thread_id'),
    [edge === 'start' ? 'beforeTurnId' : 'lastTurnId']: requiredField(conversation, 'turn_id'),
    excludeTurns: true,
  });
  return ['codex', 'resume', id];
}
