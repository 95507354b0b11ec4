import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import type { ExportResult } from '../../api/results/index.js';
import { type Excluded, lacksHistory } from '../../history/exclusions/excluded.js';
import { type Ino, type Inode, isDirectory, isFile, ROOT, type View } from '../../store/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { codeOf, EpochfsError, messageOf } from '../../system/errors.js';
import { breathe } from '../../system/tasks.js';
import { type HostDirectory, OWNER_ALL } from '../attach/host.js';
import { applyAttributes } from '../attach/host-files.js';
import { writeNode } from '../attach/write-node.js';

export type Exported = Pick<ExportResult, 'entries' | 'bytes' | 'damaged' | 'warnings'>;

const DRAFT = 'draft';

/** Like `writeNode`, but it writes in `staging`, and renames the file to `path` when it is whole. */
async function placeNode(
  path: Buffer,
  view: View,
  ino: Ino,
  staging: HostDirectory,
): Promise<string[] | undefined> {
  const [draft, staged] = [staging.path(DRAFT), staging.path(String(ino))];
  const shared = view.inode(ino).links.length > 1;
  let refused: string[] | undefined = [];
  if (shared && staging.stat(String(ino))) {
    fs.linkSync(staged, draft);
  } else {
    refused = await writeNode(draft, view, ino);
    if (refused && shared) fs.linkSync(draft, staged);
  }
  if (refused) fs.renameSync(draft, path);
  return refused;
}

/** Writes an epoch into an empty directory. A file appears only when it is whole; a damaged one is left out. */
export class Exporter {
  readonly result: Exported = { entries: 0, bytes: 0, damaged: [], warnings: [] };

  constructor(
    private readonly view: View,
    private readonly excluded?: Excluded,
  ) {}

  async run(top: HostDirectory): Promise<void> {
    const root = this.view.inode(ROOT);
    const name = `.epochfs-export-${randomUUID()}`;
    fs.mkdirSync(top.path(name), OWNER_ALL);
    await top
      .enter(name, (staging) => this.#fill(top, root, staging))
      .finally(() => fs.rmSync(top.path(name), { recursive: true }));
    this.#warn(top, '.', applyAttributes(top.path('.'), root, top.stat('.')));
  }

  async #fill(directory: HostDirectory, inode: Inode, staging: HostDirectory): Promise<void> {
    const entries = this.view.readableEntries(inode, (error) => this.#damaged(directory.relative, error));
    for (const { name, ino } of entries) {
      try {
        const inode = this.view.inode(ino);
        const path = (this.excluded ?? inode.dropped) ? directory.nameOf(name) : '';
        if (lacksHistory(this.excluded, path, inode)) {
          this.result.warnings.push(`${toText(path)} has no history, and is left out`);
          continue;
        }
        await this.#entry(directory, name, ino, staging);
        this.result.entries++;
      } catch (error) {
        if (codeOf(error) !== 'STORE_DAMAGED') throw directory.explain(error, 'write', name);
        this.#damaged(directory.nameOf(name), error);
      }
      await breathe();
    }
  }

  async #entry(directory: HostDirectory, name: ByteString, ino: Ino, staging: HostDirectory): Promise<void> {
    const inode = this.view.inode(ino);
    if (directory.stat(name)) {
      const message = `cannot write ${toText(directory.nameOf(name))}: the name is taken`;
      throw new EpochfsError('IO_ERROR', message, 'export to a filesystem that tells upper case from lower');
    }
    if (isDirectory(inode)) {
      fs.mkdirSync(directory.path(name), OWNER_ALL);
      await directory.enter(name, (below) => this.#fill(below, inode, staging));
      // From outside, since its mode may shut us out.
      return this.#warn(directory, name, applyAttributes(directory.path(name), inode, directory.stat(name)));
    }
    const refused = await placeNode(directory.path(name), this.view, ino, staging);
    this.#warn(directory, name, refused ?? ['this kind of file']);
    if (isFile(inode)) this.result.bytes += inode.allocated;
  }

  #damaged(path: ByteString, error: unknown): void {
    this.result.damaged.push({ path: toText(path || '.'), message: messageOf(error) });
  }

  #warn(directory: HostDirectory, name: ByteString, refused: string[]): void {
    if (refused.length > 0)
      this.result.warnings.push(
        `${toText(directory.nameOf(name))}: the copy cannot hold ${refused.join(', ')}`,
      );
  }
}
