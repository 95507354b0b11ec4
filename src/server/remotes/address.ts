/** Where a remote may be. */
import fs from 'node:fs';
import { resolve } from 'node:path';
import { canonical } from '../../home/paths.js';
import type { Registry } from '../../home/registry.js';
import { EpochfsError, tolerating } from '../../system/errors.js';
import { isWithin } from '../../system/mounts.js';

const OWN_NAMES = ['keys', 'packs', 'records', 'claims', 'condemned', 'lost+found'];

function refuse(
  text: string,
  reason: string,
  hint = 'give s3://BUCKET/PREFIX, or a directory outside the workspaces',
): never {
  throw new EpochfsError('INVALID_ARGUMENT', `${text.slice(0, 200)} cannot be a remote: ${reason}`, hint);
}

/** Undefined for what can only be a remote's name. */
export function addressOf(text: string): string | undefined {
  const [, scheme, rest = ''] = /^([a-z][\w+.-]*):\/\/(.*)$/is.exec(text.trim()) ?? [];
  if (scheme === undefined) return text.startsWith('/') ? resolve(text) : undefined;
  if (scheme.toLowerCase() === 'file' && rest.startsWith('/')) return resolve(rest);
  if (scheme.toLowerCase() !== 's3')
    refuse(text, `${scheme}:// is not known`, 'give s3://BUCKET/PREFIX, with the server in AWS_ENDPOINT_URL');
  const [bucket = '', ...prefix] = rest.split('/').filter(Boolean);
  if (!/^[\w.-]{3,255}$/.test(bucket)) refuse(text, 'it names no bucket');
  if (prefix.some((part) => /^\.\.?$|\p{Cc}/u.test(part)))
    refuse(text, 'its prefix has a dot or a control character as a part');
  return `s3://${[bucket, ...prefix].join('/')}`;
}

/** For a new one. A rollback would take back a remote inside a workspace. */
export function checkAddress(registry: Registry, url: string): void {
  if (url.startsWith('s3://')) return;
  const check = (path: string): void => {
    const holder = [...registry.places(), { path: canonical(registry.home) }].find((place) =>
      isWithin(place.path, path),
    );
    if (holder) refuse(url, `it lies inside ${holder.path}`);
  };
  check(url);
  check(canonical(url));
  if (fs.statSync(url, { throwIfNoEntry: false })?.isDirectory() === false)
    refuse(url, 'it is not a directory');
  const names = tolerating(['ENOENT'], () => fs.readdirSync(url)) ?? [];
  if (!names.includes('keys') && names.some((name) => !OWN_NAMES.includes(name)))
    refuse(url, 'it holds other files', 'name a new or empty directory');
}
