/**
 * pnpm picks a store for each filesystem, and refuses a `node_modules` that came from another store. In a mount it
 * picks the one in its home: see `vfs/pnpm.ts`.
 */
import fs from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { type Finding, tolerating } from '../../system/errors.js';
import { isWithin } from '../../system/mounts.js';
import { shellQuote } from '../../system/shell.js';

/** pnpm reads the first up to version 10, and the second from then on. */
const VARIABLES = ['npm_config_store_dir', 'pnpm_config_store_dir'];
const UNREADABLE = ['ENOENT', 'ENOTDIR', 'EISDIR', 'EACCES', 'ELOOP', 'ENOTCONN', 'EIO'];
const MAX_SUBDIRECTORIES = 100;
const MAX_FILE_BYTES = 64 << 20;

function textOf(path: string): string {
  const read = (stat = fs.statSync(path)): string =>
    stat.isFile() && stat.size <= MAX_FILE_BYTES ? fs.readFileSync(path, 'utf8') : '';
  return tolerating(UNREADABLE, read) ?? '';
}

/** Whether the user has chosen a store. One below `~/` is still picked for each filesystem. */
function isConfigured(project: string): boolean {
  const config = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'pnpm');
  const files = [
    ...['.npmrc', 'pnpm-workspace.yaml'].map((name) => join(project, name)),
    ...['rc', 'config.yaml'].map((name) => join(config, name)),
    join(homedir(), '.npmrc'),
  ];
  return (
    VARIABLES.some((name) => process.env[name] || process.env[name.toUpperCase()]) ||
    files.some((file) => /^\s*(store-dir\s*=|storeDir:)[ \t"']*[^~\s"']/m.test(textOf(file)))
  );
}

/** The store that a project's packages came from, without the version that pnpm adds. The file is YAML or JSON. */
async function recordedStore(project: string): Promise<string | undefined> {
  const [, value] =
    /^ *"?storeDir"?: (.*?),?\r?$/m.exec(textOf(join(project, 'node_modules/.modules.yaml'))) ?? [];
  if (value === undefined) return undefined;
  const store: unknown = /^["']/.test(value) ? (await import('yaml')).parseDocument(value).toJS() : value;
  return typeof store === 'string' && isAbsolute(store) && !store.includes('\0')
    ? store.replace(/\/v\d+$/, '')
    : undefined;
}

/** The store that pnpm must go on using in the workspace or just below its root, unless the user has seen to that. */
async function neededStore(root: string): Promise<string | undefined> {
  const entries = tolerating(UNREADABLE, () => fs.readdirSync(root, { withFileTypes: true })) ?? [];
  const below = entries.filter((entry) => entry.isDirectory()).slice(0, MAX_SUBDIRECTORIES);
  for (const project of [root, ...below.map(({ name }) => join(root, name))]) {
    const store = await recordedStore(project);
    if (store) return isConfigured(project) ? undefined : store;
  }
  return undefined;
}

function homeStore(): string {
  const { PNPM_HOME, XDG_DATA_HOME } = process.env;
  return join(PNPM_HOME || join(XDG_DATA_HOME || join(homedir(), '.local/share'), 'pnpm'), 'store');
}

export async function pnpmFinding(root: string): Promise<Finding | undefined> {
  const store = await neededStore(root);
  if (!store) return undefined;
  if (isWithin(root, store))
    return {
      cause: `pnpm has a store inside the project, ${store}`,
      fix: 'remove it, then run `pnpm install`',
    };
  const fix = `run \`pnpm config set store-dir ${shellQuote(store)} --global\``;
  if (store === homeStore())
    return {
      cause:
        "pnpm's store is on another filesystem than the mount, so pnpm copies packages instead of linking them",
      fix: `if it fails with ERR_PNPM_UNEXPECTED_STORE, ${fix}`,
      harmless: true,
    };
  return {
    cause: `pnpm picks another store for the mount than ${store}, so outside \`epochfs run\` it fails with ERR_PNPM_UNEXPECTED_STORE`,
    fix,
  };
}

export async function pnpmEnvironment(root: string): Promise<NodeJS.ProcessEnv> {
  const store = await neededStore(root);
  return Object.fromEntries(store ? VARIABLES.map((name) => [name, store]) : []);
}
