/** Setting a directory's own files aside underneath the mount, and putting them back. Only renames move them. */
import fs from 'node:fs';
import { NOTE_NAME, ORIGINALS_NAME } from '../../api/names.js';
import type { Bypass } from '../../api/results/index.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { tolerating } from '../../system/errors.js';
import { shellQuote } from '../../system/shell.js';
import type { HostDirectory } from './host.js';
import type { Mirrors } from './mirrors.js';
import { Mover } from './moves.js';
import { bypassName } from './updater.js';

const FILES = 'files';
const STAGING = 'staging';
/** Exists while a directory may be partly in place and partly set aside. */
const SPLIT = 'split';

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

/** Gives `use` the folder of the originals, and an empty one beside it. Both are made if they are missing. */
export async function withOriginals<T>(
  top: HostDirectory,
  use: (files: HostDirectory, staging: HostDirectory, holder: HostDirectory) => T | Promise<T>,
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
      .enter(STAGING, (staging) => holder.enter(FILES, (files) => use(files, staging, holder), ''))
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
  await withOriginals(top, async (files, _, holder) => {
    const beforeSplit = (): void => {
      if (holder.stat(SPLIT)) return;
      fs.writeFileSync(holder.path(SPLIT), '');
      holder.sync();
    };
    top.sync();
    await new Mover(mirrors, { beforeSplit }).move(top, files, straysIn(top));
    top.sync();
    fs.rmSync(holder.path(SPLIT), { force: true });
    holder.sync();
  });
}

/** Moves back whatever is set aside. A file that has taken one of the names is kept under another. */
export async function putBack(top: HostDirectory, mirrors: Mirrors): Promise<Bypass[]> {
  const empty = async (holder: HostDirectory): Promise<Bypass[]> => {
    const mover = new Mover(mirrors, { merge: holder.stat(SPLIT) !== undefined });
    if (holder.stat(FILES)) {
      await holder.enter(FILES, (files) => mover.move(files, top), '');
      fs.rmdirSync(holder.path(FILES));
    }
    for (const own of [STAGING, SPLIT]) fs.rmSync(holder.path(own), { recursive: true, force: true });
    // A process that stands among the originals gets here with `cd ..`.
    const strays = holder.names().map((name) => {
      const keptAs = top.stat(name) ? bypassName(name, (other) => top.stat(other) !== undefined) : name;
      fs.renameSync(holder.path(name), top.path(keptAs));
      return { path: toText(holder.nameOf(name)), keptAs: toText(keptAs) };
    });
    return [...mover.displaced, ...strays];
  };
  const displaced = top.stat(ORIGINALS_NAME) ? await top.enter(ORIGINALS_NAME, empty) : undefined;
  if (displaced) fs.rmdirSync(top.path(ORIGINALS_NAME));
  fs.rmSync(top.path(NOTE_NAME), { force: true });
  top.sync();
  return displaced ?? [];
}
