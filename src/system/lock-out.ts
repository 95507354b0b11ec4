import fs from 'node:fs';
import { type Finding, tolerating } from './errors.js';
import { FILESYSTEM_TYPE, isWithin, mountTable } from './mounts.js';
import { shellQuote } from './shell.js';

function groupName(gid: number): string | undefined {
  const groups = tolerating(['ENOENT', 'EACCES'], () => fs.readFileSync('/etc/group', 'utf8')) ?? '';
  return new RegExp(`^([^:\\n]+):[^:\\n]*:${gid}:`, 'm').exec(groups)?.[1];
}

/** Without `allow_other`, the kernel lets in only the user and the primary group that mounted it. This touches no mount. */
export function groupLockOut(path: string): Finding | undefined {
  const mount = mountTable(FILESYSTEM_TYPE).findLast((entry) => isWithin(entry.path, path));
  if (!mount?.options.includes(`user_id=${process.geteuid!()}`) || mount.options.includes('allow_other'))
    return undefined;
  const gid = Number(mount.options.find((option) => option.startsWith('group_id='))?.split('=')[1]);
  if (gid === process.getegid!()) return undefined;
  const [name, own, where] = [groupName(gid), process.getegid!(), shellQuote(mount.path)];
  const change = name ? `run \`newgrp ${shellQuote(name)}\`` : 'change to that group';
  return {
    cause: `${mount.path} was mounted with the primary group ${name ?? gid}, and yours is now ${groupName(own) ?? own}, so the kernel keeps you out`,
    fix: `${change}, or let every group in with \`epochfs unmount ${where} && epochfs mount ${where} --allow-other\``,
  };
}
