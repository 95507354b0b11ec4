/** Setting a directory's own files aside underneath the mount, and putting them back. Only renames move them. */
import fs from 'node:fs';
import type { Bypass } from '../../protocol/types.js';
import { isDirectory } from '../../store/types.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { tolerating } from '../../system/errors.js';
import { shellQuote } from '../../system/shell.js';
import { NOTE_NAME, ORIGINALS_NAME } from '../../vfs/types.js';
import type { HostDirectory } from './host.js';
import type { Mirrors } from './mirrors.js';
import { bypassName } from './writer.js';

const FILES = 'files';
const STAGING = 'staging';
const OWNER_WRITE = 0o200;

function noteFor(path: string, home: string): string {
  return `This directory is an epochfs workspace, and it is not mounted.
Your files and their history are safe in ${home}.

To get them back:           epochfs mount ${shellQuote(path)}
To make it plain for good:  epochfs unmount ${shellQuote(path)}

${ORIGINALS_NAME} holds the files as they were when it was mounted. They are out of date.
Anything that you put here meanwhile is kept.
`;
}

/** What the covered directory holds that epochfs did not put there. */
export function straysIn(top: HostDirectory): ByteString[] {
  return top.names().filter((name) => name !== NOTE_NAME && name !== ORIGINALS_NAME);
}

/** Moving a directory to another parent rewrites its `..`, which takes write permission on it. */
function move(from: HostDirectory, to: HostDirectory, name: ByteString, mirrors: Mirrors): void {
  const stat = from.stat(name);
  if (!stat) return;
  const locked = isDirectory(stat) && !(stat.mode & OWNER_WRITE);
  try {
    if (locked) fs.chmodSync(from.path(name), stat.mode | OWNER_WRITE);
    fs.renameSync(from.path(name), to.path(name));
  } catch (error) {
    throw from.explain(error, 'move', name);
  } finally {
    if (locked) fs.chmodSync((from.stat(name) ? from : to).path(name), stat.mode);
  }
  mirrors.restamp(stat, to.stat(name));
}

/** Gives `use` the folder of the originals, and an empty one beside it. Both are made if they are missing. */
export async function withOriginals<T>(
  top: HostDirectory,
  use: (files: HostDirectory, staging: HostDirectory) => T | Promise<T>,
): Promise<T> {
  const ensure = (parent: HostDirectory, name: ByteString): void =>
    void tolerating(['EEXIST'], () => fs.mkdirSync(parent.path(name), 0o700));
  ensure(top, ORIGINALS_NAME);
  return top.enter(ORIGINALS_NAME, async (holder) => {
    const clear = (): void => fs.rmSync(holder.path(STAGING), { recursive: true, force: true });
    clear();
    for (const name of [FILES, STAGING]) ensure(holder, name);
    holder.sync();
    return holder
      .enter(STAGING, (staging) => holder.enter(FILES, (files) => use(files, staging), ''))
      .finally(clear);
  });
}

/** The note comes first, so that whoever finds files missing also finds it. */
export async function setAside(
  top: HostDirectory,
  path: string,
  home: string,
  mirrors: Mirrors,
): Promise<void> {
  fs.writeFileSync(top.path(NOTE_NAME), noteFor(path, home), { flag: 'wx', flush: true });
  await withOriginals(top, (files) => {
    top.sync();
    for (const name of straysIn(top)) move(top, files, name, mirrors);
    files.sync();
  });
  top.sync();
}

/** Moves back whatever is set aside. A file that has taken one of the names is kept under another. */
export async function putBack(top: HostDirectory, mirrors: Mirrors): Promise<Bypass[]> {
  const displaced: Bypass[] = [];
  const restore = (files: HostDirectory): void => {
    for (const name of files.names()) {
      if (top.stat(name)) {
        const keptAs = bypassName(name, (other) => Boolean(top.stat(other) ?? files.stat(other)));
        fs.renameSync(top.path(name), top.path(keptAs));
        displaced.push({ path: toText(name), keptAs: toText(keptAs) });
      }
      move(files, top, name, mirrors);
    }
    top.sync();
  };
  if (top.stat(ORIGINALS_NAME)) {
    await top.enter(ORIGINALS_NAME, async (holder) => {
      fs.rmSync(holder.path(STAGING), { recursive: true, force: true });
      if (!holder.stat(FILES)) return;
      await holder.enter(FILES, restore, '');
      fs.rmdirSync(holder.path(FILES));
    });
    fs.rmdirSync(top.path(ORIGINALS_NAME));
  }
  fs.rmSync(top.path(NOTE_NAME), { force: true });
  top.sync();
  return displaced;
}
