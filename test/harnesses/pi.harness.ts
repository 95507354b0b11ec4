import { edgeScenarios } from './edges.js';
import { type Driver, scenarios, writeAtHome } from './scenarios.js';

const shell = (command: string) => ({ name: 'bash', input: { command } });

const pi: Driver = {
  runtime: 'pi',
  program: 'pi',
  hooks: '.pi/agent/extensions/epochfs.js',
  ownsHooks: true,
  interactive: 'pi',
  configure(box, model) {
    box.env.PI_OFFLINE = '1';
    const scripted = {
      baseUrl: `${model.url}/v1`,
      api: 'openai-completions',
      apiKey: 'none',
      models: [{ id: 'scripted' }],
    };
    writeAtHome(box, '.pi/agent/models.json', { providers: { scripted } });
    writeAtHome(box, '.pi/agent/settings.json', { defaultProvider: 'scripted', defaultModel: 'scripted' });
  },
  headless: (prompt, session) => ['pi', ...(session ? ['--session', session] : []), '-p', prompt],
  shell,
  background: (command) => shell(`(${command}) >/dev/null 2>&1 &`),
  // Its subagents are further runs of pi.
  delegate: (task, own) => shell(`pi -p '${task}' </dev/null # ${own}`),
  mcpCheckpoint: (name) => [{ name: 'mcp__epochfs__checkpoint', input: { name } }],
  undo: '/undo',
  redo: '/redo',
  open: (terminal) => terminal.shows('scripted'),
  // Only another extension can send it back to work.
  addRefusal: (box, flag) =>
    writeAtHome(
      box,
      '.pi/agent/extensions/refuse.js',
      `import { existsSync, rmSync } from 'node:fs';
      export default (pi) => pi.on('agent_settled', () => {
        if (!existsSync('${flag}')) return;
        rmSync('${flag}');
        pi.sendMessage({ customType: 'refusal', content: 'wash the walls', display: true }, { triggerTurn: true });
      });`,
    ),
};

scenarios(pi);
edgeScenarios(pi);
