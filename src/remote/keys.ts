/**
 * A remote's keys, each sealed under its password. There is one, unless several machines began the remote at the same
 * moment: with no conditional put, neither can know of the other, so both keys count.
 */
import { randomBytes, scrypt } from 'node:crypto';
import { z } from 'zod';
import { EpochfsError } from '../system/errors.js';
import { type Backend, remoteDamaged } from './backend.js';
import { decrypt, encrypt } from './cipher.js';

const REMOTE_FORMAT = 1;
const COST = { N: 2 ** 15, r: 8, p: 3, maxmem: 64 << 20 };
const MAX_KEYS = 64;

/** In base64, by their ids. */
export type Keys = Record<string, string>;

export interface Unlocking {
  url: string;
  /** Those that this workspace has opened before. */
  keys: Keys;
  password?: string;
  /** Whether to begin a remote if there is none. */
  creates: boolean;
}

const sealedKey = z.object({ format: z.int(), salt: z.base64(), key: z.base64() });

function derived(password: string, salt: Buffer): Promise<Buffer> {
  return new Promise((resolve, reject) =>
    scrypt(password.normalize('NFC'), salt, 32, COST, (error, key) => (error ? reject(error) : resolve(key))),
  );
}

function requirePassword({ url, password }: Unlocking, isNew: boolean): string {
  if (password) return password;
  const message = isNew ? `the new remote ${url} needs a password` : `${url} needs its password`;
  throw new EpochfsError('PASSWORD_NEEDED', message, 'set EPOCHFS_PASSWORD, or give --password-file');
}

function parsed(name: string, data: Buffer): z.output<typeof sealedKey> {
  try {
    return sealedKey.parse(JSON.parse(data.toString()));
  } catch {
    throw remoteDamaged(`${name} is damaged`);
  }
}

async function opened(backend: Backend, id: string, unlocking: Unlocking): Promise<Keys> {
  const data = await backend.get(`keys/${id}`, [0, 4096]);
  if (!data) return {};
  const { format, salt, key } = parsed(`keys/${id}`, data);
  if (format > REMOTE_FORMAT)
    throw new EpochfsError(
      'STORE_TOO_NEW',
      `${unlocking.url} has remote format ${format}, from a later epochfs`,
      'upgrade epochfs',
    );
  const plain = decrypt(
    await derived(requirePassword(unlocking, false), Buffer.from(salt, 'base64')),
    Buffer.from(key, 'base64'),
  );
  if (plain) return { [id]: plain.toString('base64') };
  throw new EpochfsError(
    'WRONG_PASSWORD',
    `the password does not open ${unlocking.url}`,
    'give the one that it was first pushed with',
  );
}

async function create(backend: Backend, unlocking: Unlocking): Promise<Keys> {
  const [id, salt, key] = [randomBytes(4).toString('hex'), randomBytes(16), randomBytes(32)];
  const sealed = encrypt(await derived(requirePassword(unlocking, true), salt), key);
  const json = { format: REMOTE_FORMAT, salt: salt.toString('base64'), key: sealed.toString('base64') };
  await backend.put(`keys/${id}`, Buffer.from(JSON.stringify(json)));
  return unlock(backend, { ...unlocking, creates: false, keys: { [id]: key.toString('base64') } }).catch(
    async (error: EpochfsError) => {
      // Someone else has begun it under another password.
      if (error.code === 'WRONG_PASSWORD') await backend.delete(`keys/${id}`);
      throw error;
    },
  );
}

export async function unlock(backend: Backend, unlocking: Unlocking): Promise<Keys> {
  const ids = (await backend.list('keys')).flatMap(
    ({ name }) => /^keys\/([0-9a-f]{8})$/.exec(name)?.[1] ?? [],
  );
  const [keys, isKnown] = [{} as Keys, Object.keys(unlocking.keys).length > 0];
  if (ids.length > MAX_KEYS) throw remoteDamaged(`${unlocking.url} has more than ${MAX_KEYS} keys`);
  if (ids.length === 0 && unlocking.creates && !isKnown) return create(backend, unlocking);
  if (isKnown ? !ids.some((id) => id in unlocking.keys) : ids.length === 0)
    throw new EpochfsError(
      'REMOTE_NOT_FOUND',
      isKnown
        ? `the remote that was at ${unlocking.url} is not there now`
        : `there is no remote at ${unlocking.url}`,
      isKnown
        ? 'if it is gone for good, run `epochfs remote remove`, then push again'
        : 'check the address; `epochfs push` makes one',
    );
  for (const id of ids.sort())
    Object.assign(
      keys,
      unlocking.keys[id] ? { [id]: unlocking.keys[id] } : await opened(backend, id, unlocking),
    );
  return keys;
}
