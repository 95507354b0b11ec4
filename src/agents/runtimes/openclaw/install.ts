/** OpenClaw finds a plugin in its `extensions` folder, and needs leave in its settings to show it prompts. */
import { join } from 'node:path';
import { packagePath } from '../../../system/package.js';
import { readText } from '../../install/files.js';
import type { Installer, PluginOptions } from '../../install/installer.js';
import {
  appendJson,
  EMPTY_JSON,
  getJson,
  type JsonPath,
  removeJson,
  removeJsonElements,
  setJson,
} from '../../../system/json-edits.js';
import { OWN_MARK, ownFolder } from '../../install/own-files.js';
import { settingsWarnings } from '../shared/settings.js';
import { pluginTools } from '../shared/tools.js';
import { openClawPaths, openClawSettings } from './paths.js';

const ID = 'epochfs';
const ENTRY = ['plugins', 'entries', ID];
/** Once one of these names anything, it shuts out all else. */
const [ALLOWED_PLUGINS, ALLOWED_TOOLS] = [
  ['plugins', 'allow'],
  ['tools', 'allow'],
];
/** OpenClaw refuses this beside `tools.allow`. */
const EXTRA_TOOLS = ['tools', 'alsoAllow'];

function listAt(text: string | undefined, path: JsonPath): unknown[] {
  return [getJson(text, path) ?? []].flat();
}

function enable(given: string | undefined): string {
  let text = setJson(given, [...ENTRY, 'enabled'], true);
  text = setJson(text, [...ENTRY, 'hooks', 'allowConversationAccess'], true);
  if (listAt(text, ALLOWED_PLUGINS).length > 0) text = appendJson(text, ALLOWED_PLUGINS, ID);
  return appendJson(text, listAt(text, ALLOWED_TOOLS).length > 0 ? ALLOWED_TOOLS : EXTRA_TOOLS, ID);
}

function disable(given: string): string | undefined {
  const isOurs = (name: unknown): boolean => name === ID;
  let text = removeJsonElements(given, EXTRA_TOOLS, isOurs);
  // Emptying one would allow everything.
  for (const path of [ALLOWED_TOOLS, ALLOWED_PLUGINS])
    if (!listAt(text, path).every(isOurs)) text = removeJsonElements(text, path, isOurs);
  text = removeJson(text, ENTRY);
  return text !== given && text === EMPTY_JSON ? undefined : text;
}

/** OpenClaw runs a copy of what a plugin imports, which would part epochfs from its server and its addon. */
function entryPoint({ beforeTools = false }: PluginOptions): string {
  return `// ${OWN_MARK}, which replaces any edit.
const path = ${JSON.stringify(packagePath('dist/agents/native/openclaw.js'))};
const load = process.getBuiltinModule('node:module').createRequire(path);

export default {
  id: '${ID}',
  name: '${ID}',
  register: (api) => load(path).register(api, ${JSON.stringify({ beforeTools })}),
};
`;
}

function conflictWarnings(text: string | undefined): string[] {
  const off =
    getJson(text, ['plugins', 'enabled']) === false || listAt(text, ['plugins', 'deny']).includes(ID);
  const wsCkptIsOn = getJson(text, ['plugins', 'entries', 'ws-ckpt', 'enabled']) === true;
  return [
    ...(off ? ['plugins.enabled or plugins.deny keeps OpenClaw from loading it.'] : []),
    ...(wsCkptIsOn ? ["ws-ckpt's own plugin is on too. Run `openclaw plugins disable ws-ckpt`."] : []),
  ];
}

export const installer: Installer = {
  traces: () => ({ program: 'openclaw', folder: openClawPaths().state }),
  parts(options) {
    const { state, config } = openClawPaths();
    const description = `Checkpoints around each turn, with /undo and /redo. ${OWN_MARK}.`;
    const tools = pluginTools(openClawSettings()).map(({ name }) => name);
    const files = ownFolder(join(state, 'extensions', ID), {
      'index.js': entryPoint(options),
      'package.json': {
        name: ID,
        description,
        private: true,
        type: 'module',
        openclaw: { extensions: ['./index.js'] },
      },
      'openclaw.plugin.json': {
        id: ID,
        name: ID,
        description,
        activation: { onStartup: true },
        contracts: { tools },
        configSchema: { type: 'object', additionalProperties: false },
      },
    });
    return [...files, { what: 'settings', path: config, add: enable, remove: disable, blank: EMPTY_JSON }];
  },
  warnings: () => [
    ...conflictWarnings(readText(openClawPaths().config)),
    ...settingsWarnings(openClawSettings()),
  ],
  nextSteps: ["Stop OpenClaw, run `epochfs mount DIR` on its agent's workspace, and start it again."],
};
