import { randomUUID } from 'node:crypto';
import fs from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf } from '../system/errors.js';
import { inParallel } from '../system/tasks.js';
import type { Backend, ByteRange, Listed } from './backend.js';

/** What the name of a file ends with until it is whole. */
export const DRAFT = '.draft';

function ifThere<T>(action: Promise<T>): Promise<T | undefined> {
  return action.catch((error: Error) => (codeOf(error) === 'ENOENT' ? undefined : Promise.reject(error)));
}

async function syncDirectory(path: string): Promise<void> {
  const directory = await fs.open(path);
  await directory.sync().finally(() => directory.close());
}

/** A remote in a plain directory. What it makes there gets the directory's permissions, so that users can share one. */
export class DirectoryBackend implements Backend {
  constructor(private readonly root: string) {}

  async list(folder: string): Promise<Listed[]> {
    const names = (await ifThere(fs.readdir(join(this.root, folder)))) ?? [];
    const found = await inParallel(names, 4, async (name): Promise<Listed[]> => {
      const stat = await ifThere(fs.stat(join(this.root, folder, name)));
      return stat?.isFile() ? [{ name: `${folder}/${name}`, size: stat.size, modified: stat.mtimeMs }] : [];
    });
    return found.flat();
  }

  async get(name: string, [start, end]: ByteRange = [0, Infinity]): Promise<Buffer | undefined> {
    const file = await ifThere(fs.open(join(this.root, name)));
    if (!file) return undefined;
    try {
      const data = Buffer.allocUnsafe(Math.max(Math.min(end, (await file.stat()).size) - start, 0));
      return data.subarray(0, (await file.read(data, 0, data.length, start)).bytesRead);
    } finally {
      await file.close();
    }
  }

  async put(name: string, data: Buffer): Promise<void> {
    const path = join(this.root, name);
    const [folder, draft] = [dirname(path), `${path}.${randomUUID()}${DRAFT}`];
    const isNew = await fs.mkdir(folder, { recursive: true });
    const { mode } = await fs.stat(this.root);
    if (isNew) await fs.chmod(folder, mode & 0o3777).then(() => syncDirectory(this.root));
    try {
      await fs.writeFile(draft, data, { flag: 'wx', flush: true });
      await fs.chmod(draft, mode & 0o644);
      await fs.rename(draft, path);
    } catch (error) {
      await fs.rm(draft, { force: true });
      throw error;
    }
    await syncDirectory(folder);
  }

  async delete(name: string): Promise<void> {
    const path = join(this.root, name);
    await ifThere(fs.unlink(path).then(() => syncDirectory(dirname(path))));
  }
}
