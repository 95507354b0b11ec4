import { expect, test } from 'vitest';
import { edgeScenarios } from './edges.js';
import { type Driver, installed, scenarios, writeAtHome } from './scenarios.js';

const gemini: Driver = {
  runtime: 'gemini',
  program: 'gemini',
  hooks: '.gemini/settings.json',
  interactive: 'gemini --yolo',
  configure(box, model) {
    Object.assign(box.env, {
      GOOGLE_GEMINI_BASE_URL: model.url,
      GEMINI_API_KEY: 'none',
      GEMINI_CLI_TRUST_WORKSPACE: 'true',
    });
    writeAtHome(box, '.gemini/settings.json', {
      security: { auth: { selectedType: 'gemini-api-key' } },
      model: { name: 'gemini-2.5-pro' },
      privacy: { usageStatisticsEnabled: false },
    });
  },
  headless: (prompt, session) => [
    'gemini',
    '--yolo',
    ...(session ? ['--resume', session] : []),
    '-p',
    prompt,
  ],
  shell: (command) => ({ name: 'run_shell_command', input: { command } }),
  background: (command) => ({ name: 'run_shell_command', input: { command, is_background: true } }),
  delegate: (prompt, own) => ({ name: 'invoke_agent', input: { agent_name: 'generalist', prompt, own } }),
  mcpCheckpoint: (name) => [{ name: 'mcp_epochfs_checkpoint', input: { name } }],
  undo: '/undo',
  redo: '/redo',
  open: (terminal) => terminal.shows('Type your message'),
};

scenarios(gemini);
edgeScenarios(gemini);

test.each(['TRUST_FOLDER', 'DO_NOT_TRUST'])(
  'in a folder that is listed as %s, status is right',
  async (level) => {
    const { box } = await installed(gemini);
    delete box.env.GEMINI_CLI_TRUST_WORKSPACE;
    writeAtHome(box, '.gemini/trustedFolders.json', { [box.dir]: level });
    await box.spawn(gemini.headless('admire the heron'), { cwd: box.dir }).result(120_000);
    const status = await box.sh('epochfs plugin status --runtime gemini');
    expect(status).toMatch(
      level === 'TRUST_FOLDER' ? /last fired.*\n$/ : /has not fired yet[^]*does not trust/,
    );
  },
);
