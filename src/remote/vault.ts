import { createHmac, randomBytes, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { decode, encode } from '@msgpack/msgpack';
import type { z } from 'zod';
import type { Traffic } from '../api/results/index.js';
import { tolerating } from '../system/errors.js';
import { type Backend, type ByteRange, type Listed, remoteDamaged } from './backend.js';
import { decrypt, encrypt, sealedRange } from './cipher.js';
import { DRAFT } from './directory.js';
import { type Keys, unlock, type Unlocking } from './keys.js';

export type Folder = 'records' | 'packs' | 'claims' | 'condemned';

/** The id of its key, a random part, and words for whoever lists it. */
const NAME = /^[a-z]+\/([0-9a-f]{8})-[0-9a-f]{32}(-[0-9a-z]{1,32}){0,2}$/;
const MAX_OBJECT_BYTES = 512 << 20;
const DRAFT_MS = 86_400_000;

/**
 * A remote's objects, encrypted. None ever changes, and no name is used twice, so deleting one never meets a second
 * upload of it. Each has a key that derives from its name, so none can stand in for another.
 */
export class Vault {
  readonly traffic: Traffic = { requests: 0, sentBytes: 0, receivedBytes: 0 };
  readonly #backend: Backend;
  #keys: Keys = {};

  /** `cache` is a directory for copies of the metadata, as it is sealed. */
  constructor(
    backend: Backend,
    private unlocking: Unlocking,
    private readonly cache: string,
  ) {
    const counted = <T>(request: Promise<T>): Promise<T> => (this.traffic.requests++, request);
    this.#backend = {
      list: (folder) => counted(backend.list(folder)),
      get: async (name, range) => {
        const data = await counted(backend.get(name, range));
        this.traffic.receivedBytes += data?.length ?? 0;
        return data;
      },
      put: (name, data) => ((this.traffic.sentBytes += data.length), counted(backend.put(name, data))),
      delete: (name) => counted(backend.delete(name)),
    };
  }

  async unlock(changes: Partial<Unlocking> = {}): Promise<Keys> {
    this.unlocking = { ...this.unlocking, ...changes };
    return (this.unlocking.keys = this.#keys = await unlock(this.#backend, this.unlocking));
  }

  /** What epochfs did not name is left out. Copies of what has gone are removed. */
  async list(folder: Folder): Promise<Listed[]> {
    const cached = tolerating(['ENOENT'], () => fs.readdirSync(join(this.cache, folder))) ?? [];
    const found = (await this.#backend.list(folder)).filter(
      ({ name, size }) => NAME.test(name) && size <= MAX_OBJECT_BYTES,
    );
    if (found.some(({ name }) => !this.#keys[NAME.exec(name)![1]!])) await this.unlock();
    const names = new Set(found.map(({ name }) => name));
    for (const name of cached)
      if (!names.has(`${folder}/${name}`)) fs.rmSync(join(this.cache, folder, name), { force: true });
    return found;
  }

  /** Returns its name. With `kept`, that part of it is cached. */
  async put(folder: Folder, words: string[], content: Uint8Array, kept?: ByteRange): Promise<string> {
    const name = `${folder}/${[Object.keys(this.#keys).sort()[0], randomBytes(16).toString('hex'), ...words].join('-')}`;
    const sealed = encrypt(this.#keyOf(name), content);
    await this.#backend.put(name, sealed);
    if (kept) this.#keep(name, sealed.subarray(...sealedRange(kept)));
    return name;
  }

  /** Undefined if it has gone. */
  async get(name: string, range?: ByteRange): Promise<Buffer | undefined> {
    const sealed = await this.#backend.get(name, range && sealedRange(range));
    return sealed && this.#opened(name, sealed, range);
  }

  /** The same through the cache. For one object it is always all of it, or the same start. */
  async getCached(name: string, range?: ByteRange): Promise<Buffer | undefined> {
    const copy = tolerating(['ENOENT'], () => fs.readFileSync(join(this.cache, name)));
    const plain = copy && decrypt(this.#keyOf(name), copy, range);
    if (plain) return plain;
    const sealed = await this.#backend.get(name, range && sealedRange(range));
    const fetched = sealed && this.#opened(name, sealed, range);
    if (sealed) this.#keep(name, sealed);
    return fetched;
  }

  isCached(name: string): boolean {
    return fs.existsSync(join(this.cache, name));
  }

  putValue(folder: Folder, words: string[], value: unknown): Promise<string> {
    const content = encode(value, { ignoreUndefined: true });
    return this.put(folder, words, content, folder === 'records' ? [0, content.length] : undefined);
  }

  async getValue<Schema extends z.ZodType>(
    name: string,
    schema: Schema,
  ): Promise<z.output<Schema> | undefined> {
    const content = await (name.startsWith('records/') ? this.getCached(name) : this.get(name));
    return content && decoded(name, content, schema);
  }

  delete(name: string): Promise<void> {
    return this.#backend.delete(name);
  }

  /** In a directory, a push that was killed can leave a part of a file. */
  async deleteOldDrafts(): Promise<void> {
    for (const { name, modified } of await this.#backend.list('packs'))
      if (name.endsWith(DRAFT) && Date.now() - modified > DRAFT_MS) await this.delete(name);
  }

  #keyOf(name: string): Buffer {
    const key = this.#keys[NAME.exec(name)![1]!];
    if (!key) throw remoteDamaged(`the key of ${name} is missing`);
    return createHmac('sha256', Buffer.from(key, 'base64')).update(name).digest();
  }

  #opened(name: string, sealed: Buffer, range?: ByteRange): Buffer {
    const plain = decrypt(this.#keyOf(name), sealed, range);
    if (!plain) throw remoteDamaged(`${name} is damaged`);
    return plain;
  }

  /** A copy that a full disk or a crash cuts short fails its check, and is fetched again. */
  #keep(name: string, sealed: Buffer): void {
    const [path, draft] = [join(this.cache, name), join(this.cache, randomUUID())];
    tolerating(['ENOSPC', 'EDQUOT', 'ENOENT'], () => {
      fs.mkdirSync(join(path, '..'), { recursive: true });
      fs.writeFileSync(draft, sealed);
      fs.renameSync(draft, path);
    });
    fs.rmSync(draft, { force: true });
  }
}

/** Whoever has the password may have written it, so it is checked like any input. */
export function decoded<Schema extends z.ZodType>(
  what: string,
  content: Uint8Array,
  schema: Schema,
): z.output<Schema> {
  try {
    return schema.parse(decode(content));
  } catch {
    throw remoteDamaged(`${what} is malformed`);
  }
}
