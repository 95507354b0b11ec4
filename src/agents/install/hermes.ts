/** Hermes loads the Python plugins in its `plugins` folder that its settings enable. */
import { join } from 'node:path';
import { hermesHome, hermesSettings } from '../native/hermes-files.js';
import { settingsWarnings } from '../native/settings.js';
import { pluginTools } from '../native/tools.js';
import { epochfsCommand } from '../package.js';
import { COMMAND_SUMMARIES } from '../wording.js';
import { assetText, folderOf, OWN_MARK } from './assets.js';
import { readText } from './files.js';
import type { Runtime } from './runtime.js';
import { appendYaml, getYaml, removeYamlElement } from './yaml.js';

const ID = 'epochfs';
const ENABLED = ['plugins', 'enabled'];
const HOOKS = ['on_session_start', 'pre_llm_call', 'transform_llm_output', 'on_session_end'];

function obstacles(text: string | undefined): string[] {
  const lists = (key: string, name: string): boolean =>
    [getYaml(text, ['plugins', key])].flat().includes(name);
  return [
    ...(lists('disabled', ID) ? ['it is disabled. Run `hermes plugins enable epochfs`.'] : []),
    ...(lists('enabled', 'ws-ckpt')
      ? ["ws-ckpt's own plugin is on too. Run `hermes plugins disable ws-ckpt`."]
      : []),
  ];
}

export const hermes: Runtime = {
  parts({ beforeTools }) {
    const settings = hermesSettings();
    const hooks = beforeTools ? [...HOOKS, 'pre_tool_call'] : HOOKS;
    const tools = pluginTools(settings).map(({ name, description, parameters }) => ({
      name,
      description,
      parameters,
    }));
    const files = folderOf(join(hermesHome(), 'plugins', ID), {
      'setup.json': {
        about: OWN_MARK,
        command: epochfsCommand('hook', 'hermes'),
        hooks,
        commands: COMMAND_SUMMARIES,
        tools,
      },
      '__init__.py': assetText('hermes.py'),
      'plugin.yaml': {
        name: ID,
        version: '1',
        description: `Checkpoints around each turn, with /undo-files and /redo-files. ${OWN_MARK}.`,
        provides_tools: tools.map(({ name }) => name),
        provides_hooks: hooks,
      },
    });
    return [
      ...files,
      {
        what: 'settings',
        path: settings.path,
        add: (text) => appendYaml(text, ENABLED, ID),
        remove: (text) => removeYamlElement(text, ENABLED, ID),
        blank: '',
      },
    ];
  },
  warnings: () => [...obstacles(readText(hermesSettings().path)), ...settingsWarnings(hermesSettings())],
  nextSteps: ['Start Hermes in your project with `epochfs run -- hermes`.'],
};
