/** OpenCode forks a session itself, when its server is asked to. */
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline';
import type { Conversation } from '../../hooks/events.js';
import { requiredField } from '../shared/conversations.js';
import type { Message } from './api.js';

const TIMEOUT_MS = 60_000;

/** With a body, it is a POST. */
type Ask = <Answer>(path: string, body?: object) => Promise<Answer>;

function asking(origin: string, password: string): Ask {
  const headers = {
    authorization: `Basic ${btoa(`opencode:${password}`)}`,
    'content-type': 'application/json',
  };
  return async <Answer>(path: string, body?: object): Promise<Answer> => {
    const response = await fetch(origin + path, {
      headers,
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    });
    if (!response.ok) throw new Error(`\`opencode serve\` answered ${response.status} to ${path}`);
    return (await response.json()) as Answer;
  };
}

/** Runs a server of our own on loopback, without plugins, and with a password that nobody else has. */
async function withServer<T>(cwd: string, use: (ask: Ask) => Promise<T>): Promise<T> {
  const password = randomUUID();
  const server = spawn('opencode', ['serve', '--pure', '--hostname', '127.0.0.1', '--port', '0'], {
    cwd,
    env: { ...process.env, OPENCODE_SERVER_USERNAME: 'opencode', OPENCODE_SERVER_PASSWORD: password },
    stdio: ['ignore', 'pipe', 'ignore'],
    timeout: TIMEOUT_MS,
  });
  const origin = new Promise<string>((resolve, reject) => {
    createInterface(server.stdout).on('line', (line) => {
      const url = /listening on (http:\S+)/.exec(line)?.[1];
      if (url) resolve(url);
    });
    server.on('error', (error) => reject(new Error(`cannot run opencode: ${error.message}`)));
    server.on('close', () => reject(new Error('`opencode serve` did not start')));
  });
  return origin.then((url) => use(asking(url, password))).finally(() => server.kill());
}

export function forkConversation(conversation: Conversation): Promise<string[]> {
  const session = `/session/${encodeURIComponent(requiredField(conversation, 'session'))}`;
  return withServer(requiredField(conversation, 'directory'), async (ask) => {
    const messages = (await ask<{ info: Message }[]>(`${session}/message`)).map(({ info }) => info);
    const next = messages.find(
      ({ id, time }) => id === conversation.message || time.created > Number(conversation.time),
    );
    if (next === messages[0]) return ['opencode'];
    const { id } = await ask<{ id: string }>(`${session}/fork`, { messageID: next?.id });
    return ['opencode', '--session', id];
  });
}
