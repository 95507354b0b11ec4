/** What each harness with a terminal interface must do. A driver says how to start it and speak to it. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import type { Sandbox } from '../support/index.js';
import type { ScriptedModel, ToolCall } from './model.js';
import { setUp } from './set-up.js';
import { Terminal } from './terminal.js';

export interface Driver {
  runtime: string;
  program: string;
  /** The file, under the home, that gets the hooks. */
  hooks: string;
  /** Whether that file is wholly ours, and so none of the user's settings. */
  ownsHooks?: boolean;
  /** The command for its terminal interface. */
  interactive: string;
  /** Whether that leaves a process standing in the directory, so that mounting needs `--force`. */
  staysInDirectory?: boolean;
  /** Points the harness at the model, and lets it run commands without asking. */
  configure(box: Sandbox, model: ScriptedModel): void;
  /** The command for one turn without a terminal. */
  headless(prompt: string, session?: string): string[];
  shell(command: string): ToolCall;
  /** Starts a command, and does not wait for it. */
  background(command: string): ToolCall;
  /** Hands `task` to a subagent. `own` must follow it in the call, or the model would take the task for the parent's. */
  delegate(task: string, own: string): ToolCall;
  /** Calls of the MCP server's `checkpoint`. */
  mcpCheckpoint(name: string): ToolCall[];
  /** What an interruption takes, if not one Escape. */
  interrupt?(terminal: Terminal): Promise<void>;
  /** Gives one of our commands without a terminal, if that is not done as for a prompt. */
  command?(box: Sandbox, typed: string, session: string): Promise<unknown>;
  /** For a harness without command hooks: once `flag` is made, the agent is sent back with "wash the walls". */
  addRefusal?(box: Sandbox, flag: string): void;
  undo: string;
  redo: string;
  /** Answers what the terminal interface asks at its start, until it waits for a prompt. */
  open(terminal: Terminal): Promise<void>;
}

const PROJECT = 'git init -q; echo one > edited; echo precious > deleted; echo mine > yours';
const [FIRST, SECOND, THIRD] = ['polish the teapot', 'discard the walrus', 'admire the heron'];
const FILES = 'grep -r --exclude-dir=.git . | sort';
/** A harness may outlive its terminal by some seconds. */
const UNTIL_VACANT = 'while [ "$(find /proc/[0-9]*/cwd -maxdepth 0 -lname "$W")" ]; do sleep 0.2; done';
const AFTER_FIRST = 'deleted:precious\nedited:two\nyours:mine\n';
const AFTER_SECOND = 'edited:three\nyours:mine\n';

export function writeAtHome(box: Sandbox, name: string, content: string | object): void {
  const path = join(box.env.HOME!, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content, null, 2));
}

export async function installed(driver: Driver, ...flags: string[]) {
  const { box, model } = await setUp(driver.runtime, PROJECT);
  box.env.TMPDIR = box.tmp;
  driver.configure(box, model);
  await box.spawn(['epochfs', 'plugin', 'install', '--runtime', driver.runtime, ...flags]).output();
  model.on(FIRST, driver.shell('echo two > edited'));
  model.on(SECOND, driver.shell('echo three > edited'), driver.shell('rm deleted'));
  model.on(THIRD);
  const say = (prompt: string, session?: string) =>
    box.spawn(driver.headless(prompt, session), { cwd: box.dir }).output(120_000);
  return { box, model, say };
}

export const interrupt = (driver: Driver, terminal: Terminal) =>
  driver.interrupt?.(terminal) ?? terminal.press('Escape');

/** The conversation that a command of `rewind` resumes. */
const resumed = (command: string[]) => command.slice(1).at(-1)?.replace('--resume=', '');

async function afterTwoTurns(driver: Driver) {
  const harness = await installed(driver);
  await harness.say(FIRST);
  const [{ id: session }] = await harness.box.json('sessions');
  await harness.say(SECOND, session);
  return { ...harness, session };
}

/** Each checkpoint of a turn, as its name without the time, and its message. */
async function turnsOf(box: Sandbox, session: string): Promise<string[]> {
  const chain = (await box.json('chain', '--session', session)).reverse();
  return chain.map(({ id, meta }) => `${/^\w+-turn-\d+/.exec(id)?.[0] ?? '-'} ${meta.message}`);
}

async function pathsBy(box: Sandbox, session: string): Promise<string[]> {
  const changes = JSON.stringify(await box.json('diff', '--session', session));
  return [...changes.matchAll(/"path":"(.*?)"/g)].map(([, path]) => path);
}

export function scenarios(driver: Driver): void {
  test('two turns are checkpointed and attributed, and undo spares the user’s edit', async () => {
    const { box, model, say, session } = await afterTwoTurns(driver);
    expect(await box.sh(FILES)).toBe(AFTER_SECOND);
    expect(await turnsOf(box, session)).toEqual([
      '- Session start',
      `before-turn-1 ${FIRST}`,
      `after-turn-1 ${FIRST}`,
      '- Session start',
      `before-turn-2 ${SECOND}`,
      `after-turn-2 ${SECOND}`,
    ]);
    await box.sh('echo later > yours');
    expect(await pathsBy(box, session)).toEqual(['deleted', 'edited']);
    const status = await box.sh(`epochfs plugin status --runtime ${driver.runtime}`);
    expect(status).toMatch(/its hook last fired at [-\d :]+\.$/m);

    const asked = model.requests.length;
    const command = (typed: string) => driver.command?.(box, typed, session) ?? say(typed, session);
    await command(driver.undo);
    expect(await box.sh(FILES)).toBe(AFTER_FIRST.replace('mine', 'later'));
    await command(driver.redo);
    expect(await box.sh(FILES)).toBe(AFTER_SECOND.replace('mine', 'later'));
    await command(`${driver.undo} 2`);
    expect(await box.sh(FILES)).toBe('deleted:precious\nedited:one\nyours:later\n');
    expect(model.requests.length).toBe(asked);

    await say(THIRD, session);
    expect(model.requests.at(-1)).toMatch(
      /restored from a checkpoint.*back: .{1,6}deleted.*changed: .{1,6}edited/,
    );
  });

  test.each(['before-turn-2', 'after-turn-1'])(
    'after rewind %s, the model lacks the later turn',
    async (ref) => {
      const { box, model, say, session } = await afterTwoTurns(driver);
      const { resume } = await box.json('rewind', ref);
      expect(await box.sh(FILES)).toBe(AFTER_FIRST);
      expect(resume.join(' ')).toMatch(new RegExp(`^${driver.program} (resume|--resume|--session)[ =]\\S+$`));

      await say(THIRD, resumed(resume));
      for (const kept of [FIRST, 'Finished job 1.', THIRD]) expect(model.requests.at(-1)).toContain(kept);
      for (const gone of [SECOND, 'rm deleted', 'Finished job 2.'])
        expect(model.requests.at(-1)).not.toContain(gone);

      await say(THIRD, session);
      for (const kept of [FIRST, SECOND]) expect(model.requests.at(-1)).toContain(kept);
    },
  );

  test('a rewind to the first turn gives a command that starts afresh', async () => {
    const { box, model, say } = await afterTwoTurns(driver);
    const { resume } = await box.json('rewind', 'before-turn-1');
    expect(await box.sh('cat edited deleted')).toBe('one\nprecious\n');
    await say(THIRD, resumed(resume));
    expect(model.requests.at(-1)).toContain(THIRD);
    expect(model.requests.at(-1)).not.toContain(FIRST);
  });

  test('a subagent’s writes join the turn, and --before-tools marks each tool that follows a change', async () => {
    const { box, model, say } = await installed(driver, '--before-tools');
    const wait = 'for i in $(seq 100); do [ -e theirs ] && break; sleep 0.1; done';
    model.on(
      'lead the otters',
      driver.delegate('feed the stoats', 'lead the otters'),
      driver.shell(wait),
      driver.shell('rm deleted'),
    );
    model.on('feed the stoats', driver.shell('echo sub > theirs'));
    await say('lead the otters');
    const sessions = await box.json('sessions');
    expect(sessions).toHaveLength(1);
    expect(await pathsBy(box, sessions[0].id)).toEqual(['deleted', 'theirs']);
    const turns = await turnsOf(box, sessions[0].id);
    expect(turns).toContain('during-turn-1 lead the otters');
    expect(turns.filter((turn) => turn.endsWith(' feed the stoats'))).toEqual([]);
    expect(await box.sh('epochfs undo >/dev/null; cat deleted theirs')).toBe('precious\nsub\n');
  });

  test('the model reaches the MCP server', async () => {
    const { box, model, say } = await installed(driver);
    model.on('mark the place', ...driver.mcpCheckpoint('from-the-model'));
    await say('mark the place');
    expect(await box.checkpoints()).toContain('from-the-model');
  });

  test("the skill's command adds no checkpoint to the plugin's", async () => {
    const { box, model, say } = await installed(driver);
    // Codex's login shell sets a PATH of its own.
    const command = `echo two > edited; echo Edit | PATH=${box.env.PATH} epochfs hook skill > answer`;
    model.on('follow the recipe', driver.shell(command));
    await say('follow the recipe');
    expect(await box.sh('cat answer')).toContain('a plugin takes the checkpoints');
    expect((await box.json('list')).map(({ meta }) => meta.edge)).toEqual([null, null, 'start', 'end']);
  });

  test('when Node.js has moved, the hooks fail and the agent works on', async () => {
    const { box, say } = await installed(driver);
    await box.sh(`sed -i 's|'$(node -p process.execPath)'|/gone/node|g' ~/${driver.hooks}`);
    await say(FIRST);
    expect(await box.sh(FILES)).toBe(AFTER_FIRST);
    expect(await box.json('sessions')).toEqual([]);
  });

  const forms = [
    ['a BOM', /^/, '\ufeff'],
    ['a comment', '{', '{ // mine'],
    ['a trailing comma', /}\s*$/, ',}'],
  ] as const;
  test.each(driver.ownsHooks ? [] : forms)(
    'the installer warns of %s if, and only if, the harness then runs no hook',
    async (_, from, to) => {
      const { box } = await installed(driver);
      writeAtHome(box, driver.hooks, (await box.sh(`cat ~/${driver.hooks}`)).replace(from, to));
      const said = await box.sh(`epochfs plugin install --runtime ${driver.runtime}`);
      await box.spawn(driver.headless(FIRST), { cwd: box.dir }).result(120_000);
      const ranNone = (await box.json('sessions')).length === 0;
      expect(/Warning.*(BOM|strict JSON)/.test(said)).toBe(ranNone);
    },
  );

  test('after uninstall, the harness works and takes no checkpoint', async () => {
    const { box, say } = await installed(driver);
    await box.spawn(['epochfs', 'plugin', 'uninstall', '--runtime', driver.runtime]).output();
    await say(FIRST);
    expect(await box.sh(FILES)).toBe(AFTER_FIRST);
    expect(await box.json('sessions')).toEqual([]);
  });

  test('at a terminal: a warning without a mount, and an interrupted turn undone under `epochfs run`', async () => {
    const { box, model } = await installed(driver);
    await box.unmount();
    const bare = await Terminal.start(box, driver.interactive);
    await driver.open(bare);
    await bare.enter(THIRD);
    await bare.shows(`epochfs run -- ${driver.program}`);
    await bare.shows('Finished job 3.');
    await bare.close();
    if (!driver.staysInDirectory) await box.sh(UNTIL_VACANT, { cwd: box.tmp });

    model.on('wait for the tide', driver.shell('rm deleted; sleep 60'));
    const force = driver.staysInDirectory ? '--force' : '';
    const terminal = await Terminal.start(box, `epochfs run ${force} -- ${driver.interactive}`);
    await driver.open(terminal);
    await terminal.enter(FIRST);
    await terminal.shows('Finished job 1.');
    expect(await box.sh(`epochfs plugin status --runtime ${driver.runtime}`)).not.toContain('Warning');
    await terminal.enter('wait for the tide');
    await expect.poll(() => box.sh('ls'), { timeout: 30_000 }).not.toContain('deleted');
    await interrupt(driver, terminal);
    await terminal.shows(/interrupted|cancell?ed|aborted/i);
    await terminal.enter(driver.undo);
    await terminal.shows('back: "deleted"');
    expect(await box.sh(FILES)).toBe(AFTER_FIRST);
  });
}
