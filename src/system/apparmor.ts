/** From Ubuntu 25.04 on, an AppArmor profile lets `fusermount3` mount only below a few directories. */
import fs from 'node:fs';
import { type Finding, tolerating } from './errors.js';
import { FILESYSTEM_TYPE } from './mounts.js';
import { isRoot } from './processes.js';
import { shellQuote } from './shell.js';

const PROFILE = '/etc/apparmor.d/fusermount3';
const ADDITIONS = '/etc/apparmor.d/local/fusermount3';
/** The parts of a rule's path, as regular expressions. The variables have their usual values. */
const PATTERNS: Record<string, string> = {
  '@{HOME}': '(?:/home/[^/]+|/root)',
  '@{run}': '/run',
  '@{uid}': '\\d+',
  '**': '.+',
  '*': '[^/]*',
  '?': '[^/]',
};

function textOf(path: string): string {
  return tolerating(['ENOENT', 'EACCES'], () => fs.readFileSync(path, 'utf8')) ?? '';
}

/** Only root may list the loaded profiles, so this goes by the files that they are loaded from. */
export function confinesFusermount(): boolean {
  if (isRoot() || textOf('/sys/module/apparmor/parameters/enabled').trim() !== 'Y') return false;
  const [header] = /^\s*profile .*\{/m.exec(textOf(PROFILE)) ?? [];
  return (
    !!header && !/complain|unconfined/.test(header) && !fs.existsSync('/etc/apparmor.d/disable/fusermount3')
  );
}

function sourceOf(glob: string): string {
  return glob.replace(/@\{\w+\}|\*\*|\{[^{}]*\}|\\?./g, (part) =>
    /^\{.*\}$/.test(part)
      ? `(?:${part.slice(1, -1).split(',').map(sourceOf).join('|')})`
      : (PATTERNS[part] ?? part.replace(/^\\/, '').replace(/\W/g, '\\$&')),
  );
}

/** Whether a rule for our type of filesystem names this directory. */
export function profileAllows(directory: string): boolean {
  const rules = `${textOf(PROFILE)}\n${textOf(ADDITIONS)}`.matchAll(
    /^\s*mount fstype=(?:@\{fuse_types\}|fuse\.\*|fuse\.epochfs) .*?-> *"?(.*?)"?,\s*$/gm,
  );
  return [...rules].some(([, glob]) => new RegExp(`^${sourceOf(glob!)}$`).test(`${directory}/`));
}

export function appArmorFinding(directory: string): Finding {
  const target = `"${directory.replace(/[\\"*?[\]{}^]/g, '\\$&').replace(/\p{Cc}/gu, '?')}/"`;
  const rules = [`mount fstype=${FILESYSTEM_TYPE} -> ${target},`, `umount ${target},`].map(shellQuote);
  return {
    cause: `AppArmor's profile ${PROFILE} limits where fusermount3 may mount`,
    fix: `to allow ${directory}, run \`printf '%s\\n' ${rules.join(' ')} | sudo tee -a ${ADDITIONS} && sudo apparmor_parser -r ${PROFILE}\``,
  };
}
