/** The systemd user unit that mounts the workspaces again at login. It is enabled by a link, as `systemctl enable` would. */
import fs from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { replaceFile } from '../system/durable.js';
import { EpochfsError, tolerating } from '../system/errors.js';
import { epochfsCommand } from '../system/package.js';
import type { OpenOptions } from './options.js';
import { registryOf } from './places.js';
import { promised } from './promised.js';

export interface ServiceResult {
  /** The unit file. */
  path: string;
  /** False if it was that way already. */
  changed: boolean;
}

const NAME = 'epochfs.service';
const MARK = '# Written by `epochfs service install`.';

function quoted(text: string): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `"${text
    .replace(/["\\]/g, '\\$&')
    .replace(/\p{Cc}/gu, escape)
    .replaceAll('%', '%%')}"`;
}

function unitFor(home: string): string {
  const [node, program] = epochfsCommand();
  return `${MARK}
[Unit]
Description=Mount the epochfs workspaces

[Service]
Type=oneshot
RemainAfterExit=yes
# A keeper replaces a server that the kernel kills for want of memory, so that must not stop the unit.
OOMPolicy=continue
Environment=${quoted(`EPOCHFS_HOME=${home}`)}
# The dash keeps one workspace's failure from stopping the servers of the others.
ExecStart=-${quoted(node)} ${quoted(program).replaceAll('$', '$$$$')} mount --all

[Install]
WantedBy=default.target
`;
}

function installed(): { path: string; link: string; text: string | undefined } {
  const units = resolve(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'systemd/user');
  const path = join(units, NAME);
  const text = tolerating(['ENOENT'], () => fs.readFileSync(path, 'utf8'));
  if (text !== undefined && !text.includes(MARK))
    throw new EpochfsError('INVALID_PATH', `${path} was not written by epochfs`, 'move it away first');
  return { path, link: join(units, 'default.target.wants', NAME), text };
}

/** Writes and enables a systemd user unit that runs `epochfs mount --all` at login. */
export function installService(options: OpenOptions = {}): Promise<ServiceResult> {
  return promised(() => {
    const { home } = registryOf(options);
    const { path, link, text } = installed();
    const unit = unitFor(home);
    const changed = text !== unit || !fs.existsSync(link);
    fs.mkdirSync(dirname(link), { recursive: true });
    replaceFile(path, unit);
    fs.chmodSync(path, 0o644);
    fs.rmSync(link, { force: true });
    fs.symlinkSync(path, link);
    return { path, changed };
  });
}

/** Removes that unit. What is mounted stays mounted. */
export function uninstallService(): Promise<ServiceResult> {
  return promised(() => {
    const { path, link, text } = installed();
    for (const file of [link, path]) fs.rmSync(file, { force: true });
    return { path, changed: text !== undefined };
  });
}
