import { scenarios, writeAtHome } from './scenarios.js';

scenarios({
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
});
