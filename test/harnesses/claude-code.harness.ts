import { describe, expect, test } from 'vitest';
import { serve, sharedBrowser } from '../web/support.js';
import { atTerminal, edgeScenarios, waitFor } from './edges.js';
import { type Driver, installed, scenarios, writeAtHome } from './scenarios.js';

const claude: Driver = {
  runtime: 'claude-code',
  program: 'claude',
  hooks: '.claude/settings.json',
  interactive: 'claude',
  configure(box, model) {
    Object.assign(box.env, {
      ANTHROPIC_BASE_URL: model.url,
      ANTHROPIC_AUTH_TOKEN: 'none',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    });
    writeAtHome(box, '.claude/settings.json', {
      permissions: { allow: ['Bash', 'Edit', 'mcp__epochfs'], defaultMode: 'acceptEdits' },
    });
    writeAtHome(box, '.claude.json', {
      hasCompletedOnboarding: true,
      projects: { [box.dir]: { hasTrustDialogAccepted: true } },
    });
  },
  headless: (prompt, session) => ['claude', ...(session ? ['--resume', session] : []), '-p', prompt],
  shell: (command) => ({ name: 'Bash', input: { command } }),
  background: (command) => ({ name: 'Bash', input: { command, run_in_background: true } }),
  delegate: (prompt, description) => ({
    name: 'Agent',
    input: { prompt, description, subagent_type: 'general-purpose' },
  }),
  mcpCheckpoint: (name) => [
    { name: 'ToolSearch', input: { query: 'select:mcp__epochfs__checkpoint' } },
    { name: 'mcp__epochfs__checkpoint', input: { name } },
  ],
  undo: '/undo-files',
  redo: '/redo-files',
  async open(terminal) {
    await terminal.shows(/accept edits on|No, keep accept edits/);
    await terminal.press('');
    if ((await terminal.screen()).includes('No, keep')) await terminal.press('Escape');
    await terminal.shows('accept edits on');
  },
};

scenarios(claude);
edgeScenarios(claude);

test('what follows a notification is part of the turn, and of the conversation that a rewind keeps', async () => {
  const { box, model, say, terminal, edges } = await atTerminal(claude);
  model.on('start the kettle', claude.background(waitFor(`${box.tmp}/go`)));
  model.on('completed (exit code 0)', claude.shell('rm deleted'));
  await terminal.enter('start the kettle');
  await edges().toContain('after-turn-1 start the kettle');
  await box.sh('touch $T/go');
  await edges().toEqual([
    'before-turn-1 start the kettle',
    ...Array(2).fill('after-turn-1 start the kettle'),
  ]);
  await terminal.enter('polish the teapot');
  await edges().toContain('after-turn-2 polish the teapot');

  const { resume } = await box.json('rewind', 'after-turn-1');
  expect(await box.sh('cat *')).toBe('one\nmine\n');
  await say('admire the heron', resume[2]);
  expect(model.requests.at(-1)).toContain('rm deleted');
  expect(model.requests.at(-1)).not.toContain('polish the teapot');
});

test('a turn that waits for a subagent refuses /undo-files, and ends when that is stopped', async () => {
  const { box, model, terminal, edges, files } = await atTerminal(claude);
  model.on('lead the geese', claude.delegate('feed the ducks', 'lead the geese'));
  model.on('feed the ducks', claude.shell(`rm deleted; ${waitFor(`${box.tmp}/never`)}`));
  await terminal.enter('lead the geese');
  await files().not.toContain('deleted');
  await edges().toContain('during-turn-1 lead the geese');
  await terminal.enter(claude.undo);
  await terminal.shows('a subagent is still at work');
  for (let presses = 0; presses < 2; presses++) await terminal.press('C-x', 'C-k');
  await edges().toContain('after-turn-1 lead the geese');
  await terminal.enter(claude.undo);
  await files().toContain('deleted');
});

describe('with the review page open', () => {
  const open = sharedBrowser();

  test('the page follows a turn as it works, and then undoes it', async () => {
    const { box, model, say } = await installed(claude);
    const review = await open((await serve(box)).url);
    model.on('paint the fence', claude.shell(`echo two >edited; ${waitFor(`${box.tmp}/go`)}; rm deleted`));
    const said = say('paint the fence');
    await review.sees('Running', review.row('paint the fence'));
    await review.texts('.diff-code').toEqual(['one', 'two']);
    await box.sh('echo more >>yours; touch $T/go');
    await said;
    await review.press('Undo turn');
    await review.listed('To be written').toEqual(['deleted', 'edited']);
    await review.answer('Undo turn');
    expect(await box.sh('cat *')).toBe('precious\none\nmine\nmore\n');
  });
});
