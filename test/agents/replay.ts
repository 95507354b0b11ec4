/** Plays back the events in `events/`, which were recorded from the harnesses at the versions in docs/agents.md. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Job, Result, Sandbox } from '../support/index.js';

const RUNNER = `
import json, subprocess, sys
print('ready')
for count, line in enumerate(sys.stdin):
    command, text = json.loads(line)
    done = subprocess.run(command, shell=True, input=text, capture_output=True, text=True)
    print(json.dumps({'code': done.returncode, 'stdout': done.stdout, 'stderr': done.stderr}), 'end', count)
`;

export interface ReplayOptions {
  /** Goes before the process's command, and after it. */
  launcher?: string[];
  args?: string[];
  cwd?: string;
}

/** A process in a harness's place, which runs hooks and commands through a shell. */
export class Replay {
  readonly job: Job;
  readonly #events: Record<string, object>;
  #count = 0;
  #turn = 0;

  constructor(
    private readonly box: Sandbox,
    private readonly runtime: string,
    public session = 'chat',
    { launcher = [], args = [], cwd = box.dir }: ReplayOptions = {},
  ) {
    this.job = box.spawn([...launcher, 'python3', '-S', '-u', '-c', RUNNER, ...args], { cwd });
    this.#events = JSON.parse(readFileSync(join(import.meta.dirname, `events/${runtime}.json`), 'utf8'));
  }

  async run(command: string, input = ''): Promise<Result> {
    const end = ` end ${this.#count++}\n`;
    this.job.send(JSON.stringify([command, input]));
    await this.job.printed(end);
    return JSON.parse(this.job.stdout.split(end)[0].split('\n').at(-1)!);
  }

  /** The recorded event, for this session and its present turn. */
  event(name: string, fields: object = {}): string {
    const recorded = this.#events[name];
    const ids = ['prompt_id', 'turn_id']
      .filter((id) => id in recorded)
      .map((id) => [id, `turn-${this.#turn}`]);
    const own = { session_id: this.session, cwd: this.box.dir, transcript_path: this.transcript };
    return JSON.stringify({ ...recorded, ...Object.fromEntries(ids), ...own, ...fields });
  }

  get transcript(): string {
    return join(this.box.tmp, `${this.session}.jsonl`);
  }

  /** Returns the hook's answer, which must come with exit code 0. */
  async send(name: string, fields: object = {}, flags = '') {
    const result = await this.run(`epochfs hook ${this.runtime} ${flags}`, this.event(name, fields));
    expect(result).toMatchObject({ code: 0, stderr: '' });
    return JSON.parse(result.stdout);
  }

  prompt(prompt: string) {
    this.#turn++;
    return this.send(this.runtime === 'gemini' ? 'BeforeAgent' : 'UserPromptSubmit', { prompt });
  }

  stop(fields: object = {}) {
    return this.send(this.runtime === 'gemini' ? 'AfterAgent' : 'Stop', fields);
  }

  async turn(prompt: string, command: string): Promise<void> {
    await this.prompt(prompt);
    await this.run(command);
    await this.stop();
  }
}
