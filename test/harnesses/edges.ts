/** Where turns begin and end at a real terminal, with work in the background, failures and other hooks. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed, test } from 'vitest';
import { edgesOf } from '../agents/native.js';
import { openWorkspace } from '../support/index.js';
import { FAILURE } from './model.js';
import { type Driver, installed, interrupt } from './scenarios.js';
import { Terminal } from './terminal.js';

const PATIENT = { timeout: 60_000, interval: 250 };

export const waitFor = (file: string) => `until [ -e ${file} ]; do sleep 0.1; done`;

/** Another hook sends the agent back to work, once, after `$T/refuse` has been made. */
function addRefusingHook(path: string, event: string, flag: string, isGrouped: boolean): void {
  const settings = JSON.parse(readFileSync(path, 'utf8'));
  const command = `if rm ${flag} 2>/dev/null; then echo '{"decision":"block","reason":"wash the walls"}'; fi`;
  settings.hooks[event].push(
    isGrouped ? { hooks: [{ type: 'command', command }] } : { type: 'command', command },
  );
  writeFileSync(path, JSON.stringify(settings));
}

export async function atTerminal(driver: Driver) {
  const { box, model, say } = await installed(driver);
  const stop = driver.runtime === 'gemini' ? 'AfterAgent' : 'Stop';
  const flag = join(box.tmp, 'refuse');
  if (driver.addRefusal) driver.addRefusal(box, flag);
  else addRefusingHook(join(box.env.HOME!, driver.hooks), stop, flag, driver.runtime !== 'copilot');
  const [workspace, terminal] = [await openWorkspace(box), await Terminal.start(box, driver.interactive)];
  let screen = '';
  onTestFailed(() => console.log(screen));
  await driver.open(terminal);
  const seen = <T>(look: () => Promise<T>) =>
    expect.poll(async () => ((screen = await terminal.screen().catch(() => screen)), look()), PATIENT);
  return {
    ...{ box, model, say, workspace, terminal },
    edges: () => seen(() => edgesOf(workspace)),
    files: () => seen(() => box.sh('ls')),
  };
}

export function edgeScenarios(driver: Driver): void {
  test('a turn ends though its server runs on, and can be undone', async () => {
    const { box, model, terminal, edges } = await atTerminal(driver);
    const server = `while [ -d ${box.tmp} ]; do echo tick >> ${box.tmp}/ticks; sleep 0.1; done`;
    model.on('start the kettle', driver.background(server), driver.shell('rm deleted'));
    await terminal.enter('start the kettle');
    await edges().toEqual(['before-turn-1 start the kettle', 'after-turn-1 start the kettle']);
    expect(await box.sh('epochfs undo >&2; cat deleted')).toBe('precious\n');
    await box.sh(`rm -f $T/ticks; ${waitFor('$T/ticks')}`);
  });

  test('a turn that fails, is interrupted or is sent back by another hook ends once it has stopped', async () => {
    const { box, model, workspace, terminal, edges, files } = await atTerminal(driver);
    const ended = (turn: number) => edges().toContainEqual(expect.stringMatching(`^after-turn-${turn}`));
    model.on('sweep the floor', driver.shell('touch swept'));
    model.on('wash the walls', driver.shell('touch washed'));
    model.on('wait for the tide', driver.shell('touch waiting; sleep 60'));
    model.on('break the spell', driver.shell('rm deleted'), FAILURE);

    await box.sh('touch $T/refuse');
    await terminal.enter('sweep the floor');
    await edges().toEqual([
      'before-turn-1 sweep the floor',
      ...Array(2).fill('after-turn-1 sweep the floor'),
    ]);
    expect((await workspace.show('after-turn-1')).changes.files).toMatchObject([{ path: 'washed' }]);

    await terminal.enter('wait for the tide');
    await files().toContain('waiting');
    await interrupt(driver, terminal);
    await ended(2);
    expect(await workspace.show('after-turn-2')).toHaveProperty('cutShort', true);

    await terminal.enter('break the spell');
    await ended(3);
    expect(await box.sh('epochfs undo >&2; ls')).toBe('deleted\nedited\nswept\nwaiting\nwashed\nyours\n');
  });

  test("a subagent's work is within the turn, however late it comes", async () => {
    const { box, model, workspace, terminal, files } = await atTerminal(driver);
    model.on('lead the otters', driver.delegate('feed the stoats', 'lead the otters'));
    model.on('feed the stoats', driver.shell(`touch begun; ${waitFor(`${box.tmp}/go`)}; rm deleted`));
    await terminal.enter('lead the otters');
    await files().toContain('begun');
    // Gemini CLI and pi wait for their subagents. Codex's and Copilot's turn ends, and ends again.
    if (!['gemini', 'pi'].includes(driver.runtime)) await terminal.shows('Finished job 4.');
    if (!['codex', 'copilot'].includes(driver.runtime))
      expect((await box.tryJson('undo')).error.code).toBe('TURN_OPEN');
    await box.sh('touch $T/go');
    const changed = () => workspace.diff('before-turn-1', 'after-turn-1').catch(() => []);
    await expect.poll(changed, PATIENT).toContainEqual(expect.objectContaining({ path: 'deleted' }));
    expect(await workspace.sessions()).toMatchObject([{ turns: 1, turnOpen: false }]);
    expect(await box.sh('epochfs undo >&2; ls')).toBe('deleted\nedited\nyours\n');
  });

  test('a turn ends when its agent is killed', async () => {
    const { model, workspace, terminal, edges, files } = await atTerminal(driver);
    model.on('wait for the tide', driver.shell('touch waiting; sleep 20'));
    await terminal.enter('wait for the tide');
    await files().toContain('waiting');
    process.kill((await workspace.openTurns())[0].pid, 'SIGKILL');
    await edges().toEqual(['before-turn-1 wait for the tide', 'after-turn-1-cut-short wait for the tide']);
  });
}
