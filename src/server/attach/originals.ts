/** Setting a directory's own files aside underneath the mount, and putting them back. Only renames move them. */
import fs from 'node:fs';
import { promisify } from 'node:util';
import { NOTE_NAME, ORIGINALS_NAME } from '../../api/names.js';
import type { Bypass } from '../../api/results/index.js';
import { FILES, LABEL, type Label, noteFor, STAGING } from '../../home/originals.js';
import { type ByteString, toText } from '../../system/bytes.js';
import { isOutOfSpace, tolerating } from '../../system/errors.js';
import { type HostDirectory, OWNER_ALL } from './host.js';
import type { Mirrors } from './mirrors.js';
import { bypassName, Mover } from './mover.js';

/** Exists while a directory may be partly in place and partly set aside. */
const SPLIT = 'split';

export interface Originals {
  /** The covered directory, and in it the one that holds the two below. */
  top: HostDirectory;
  holder: HostDirectory;
  files: HostDirectory;
  /** It starts empty. */
  staging: HostDirectory;
}

/** What the covered directory holds that epochfs did not put there. */
export function straysIn(top: HostDirectory): ByteString[] {
  return top.names().filter((name) => name !== NOTE_NAME && name !== ORIGINALS_NAME);
}

/** Whatever is missing of them is made. */
export async function withOriginals<T>(
  top: HostDirectory,
  use: (originals: Originals) => T | Promise<T>,
): Promise<T> {
  const ensure = (parent: HostDirectory, name: ByteString): void =>
    void tolerating(['EEXIST'], () => fs.mkdirSync(parent.path(name), OWNER_ALL));
  ensure(top, ORIGINALS_NAME);
  return top.enter(ORIGINALS_NAME, async (holder) => {
    const clear = (): Promise<void> => fs.promises.rm(holder.path(STAGING), { recursive: true, force: true });
    await clear();
    for (const name of [FILES, STAGING]) ensure(holder, name);
    return holder
      .enter(STAGING, (staging) => holder.enterAsTop(FILES, (files) => use({ top, holder, files, staging })))
      .finally(clear);
  });
}

/** Writes the label and the note. On a full disk both stay as they were. */
export async function writeLabel({ top, holder, staging }: Originals, label: Label): Promise<void> {
  const texts = [
    [holder, LABEL, `${JSON.stringify(label)}\n`],
    [top, NOTE_NAME, noteFor(label)],
  ] as const;
  try {
    for (const [, name, text] of texts)
      await fs.promises.writeFile(staging.path(name), text, { flush: true });
  } catch (error) {
    if (isOutOfSpace(error)) return;
    throw error;
  }
  for (const [directory, name] of texts) fs.renameSync(staging.path(name), directory.path(name));
  for (const [directory] of texts) await promisify(fs.fsync)(directory.fd);
}

/** The note comes first, so that whoever finds files missing also finds it. */
export async function setAside(top: HostDirectory, label: Label, mirrors: Mirrors): Promise<void> {
  fs.writeFileSync(top.path(NOTE_NAME), noteFor(label), { flag: 'wx', flush: true });
  await withOriginals(top, async ({ files, holder }) => {
    fs.writeFileSync(holder.path(LABEL), `${JSON.stringify(label)}\n`, { flush: true });
    holder.sync();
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

/** Moves back whatever is set aside. A file that has taken one of the names is kept under another. Returns those. */
export async function putBack(top: HostDirectory, mirrors?: Mirrors): Promise<Bypass[]> {
  const empty = async (holder: HostDirectory): Promise<Bypass[]> => {
    const mover = new Mover(mirrors, { merge: holder.stat(SPLIT) !== undefined });
    if (holder.stat(FILES)) {
      await holder.enterAsTop(FILES, (files) => mover.move(files, top));
      fs.rmdirSync(holder.path(FILES));
    }
    for (const own of [STAGING, SPLIT, LABEL]) fs.rmSync(holder.path(own), { recursive: true, force: true });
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

/** The files that were `displaced` by `putBack`, and the `strays` that it left where they were. */
export function withStrays(displaced: Bypass[], strays: ByteString[]): Bypass[] {
  const inPlace = strays.map(toText).filter((path) => !displaced.some((bypass) => bypass.path === path));
  return [...displaced, ...inPlace.map((path) => ({ path, keptAs: path }))];
}
