import { expect } from 'vitest';
import type { Workspace } from '../../src/index.js';
import type { Job, Sandbox } from '../support/index.js';

/** Checks the history of a session whose first turn changed `a.txt`, and whose second deleted `b.txt`. */
export async function expectTwoTurns(box: Sandbox, first: string, second: string): Promise<void> {
  const all = (await box.json('list')).map(({ meta }) => meta);
  const { session } = all.find(({ message }) => message === first);
  expect(all.filter((meta) => meta.session === session)).toMatchObject([
    { message: 'Session start' },
    { turn: 1, edge: 'start', message: first },
    { turn: 1, edge: 'end', message: first, metadata: { success: true } },
    { turn: 2, edge: 'start', message: second },
    { turn: 2, edge: 'end', message: second },
  ]);
  const changes = await box.sh(`epochfs diff --session ${session} --json`);
  expect(changes.match(/\w+\.txt/g)).toEqual(['a.txt', 'b.txt']);
}

/** The checkpoints of the turns, or of one session's: each as its name without the time, and its message. */
export async function edgesOf(workspace: Workspace, session?: string): Promise<string[]> {
  const all = await workspace.list({ session });
  return all
    .filter(({ turn }) => turn)
    .map(({ name, message }) => `${name.replace(/-\d{8}T.*/, '')} ${message}`);
}

/** For a job that answers each line with a line of JSON. */
export function dialogue(job: Job) {
  return async (line: string | object) => {
    job.stdout = '';
    job.send(typeof line === 'string' ? line : JSON.stringify(line));
    await job.printed('\n');
    return JSON.parse(job.stdout);
  };
}
