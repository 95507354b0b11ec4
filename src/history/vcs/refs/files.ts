/** Refs as git has always stored them: a file for each, `packed-refs` for those that have none, and a file for each log. */
import { isSymlink } from '../../../store/index.js';
import { type ByteString, toBuffer } from '../../../system/bytes.js';
import { ParsedFiles } from '../cache.js';
import type { FileNode } from '../files.js';
import {
  isRefName,
  type LogEntry,
  type Ref,
  type RefStore,
  type RefUpdate,
  REMOTE_REF,
  ROOT_REF,
  STASH,
  type Write,
} from './store.js';

const PACKED = 'packed-refs';
const PACKED_LINE = /^([\da-f]{40,64}) ([^\r\n]+)\r?\n?(?:\^([\da-f]+)\r?\n?)?/gm;
const LOG_LINE = /^([\da-f]+) ([\da-f]+) ([^<]*)<([^>]*)> (\d+) ([+-]\d+)\t?([^]*)/;
const cache = new ParsedFiles<Map<ByteString, Ref>>(32 << 20, ({ size }) => size * 250);

function textOf(file: FileNode | undefined): ByteString {
  return file?.content().toString('latin1') ?? '';
}

function looseRef(node: FileNode): Ref | undefined {
  if (isSymlink(node.status)) return { value: `ref: ${node.target()}` };
  const [, target, id] = /^(?:ref:\s*([!-\xff]+)|([\da-f]{64}|[\da-f]{40})\b)/i.exec(node.text(8192)) ?? [];
  if (target !== undefined) return { value: `ref: ${target}` };
  return id === undefined ? undefined : { value: id.toLowerCase() };
}

function entryOf(line: ByteString): LogEntry[] {
  const [, from, to, name, email, seconds, zone, message] = LOG_LINE.exec(line) ?? [];
  if (message === undefined) return [];
  const who = { name: name!.replace(/ $/, ''), email: email! };
  return [{ from: from!, to: to!, ...who, seconds: Number(seconds), zone: Number(zone), message }];
}

function lineOf({ from, to, name, email, seconds, zone, message }: LogEntry): ByteString {
  const offset = (zone < 0 ? '-' : '+') + String(Math.abs(zone)).padStart(4, '0');
  return `${from} ${to} ${name} <${email}> ${seconds} ${offset}${message && `\t${message}`}\n`;
}

function keysDiffering<T>(
  a: Map<ByteString, T>,
  b: Map<ByteString, T>,
  of: (value?: T) => unknown,
): ByteString[] {
  return a === b ? [] : [...a.keys(), ...b.keys()].filter((key) => of(a.get(key)) !== of(b.get(key)));
}

export class FileRefs implements RefStore {
  constructor(private readonly directory: FileNode) {}

  get(name: ByteString): Ref | undefined {
    if (!isRefName(name)) return undefined;
    const node = this.#loose(name);
    return node ? looseRef(node) : this.#packed().get(name);
  }

  log(name: ByteString): LogEntry[] | undefined {
    const file = this.directory.fileAt(`logs/${name}`);
    return file && textOf(file).split('\n').flatMap(entryOf);
  }

  names(): ByteString[] {
    return [...this.#looseFiles().keys(), ...this.#packed().keys()];
  }

  namesSince(earlier: RefStore): ByteString[] {
    if (!(earlier instanceof FileRefs)) return [...this.names(), ...earlier.names()];
    const differs = (path: ByteString): boolean =>
      this.directory.fileAt(path)?.status.version !== earlier.directory.fileAt(path)?.status.version;
    return [
      ...keysDiffering(this.#looseFiles(), earlier.#looseFiles(), (node) => node?.status.version),
      ...(differs(PACKED) ? keysDiffering(this.#packed(), earlier.#packed(), (ref) => ref?.value) : []),
      ...(differs(`logs/${STASH}`) ? [STASH] : []),
    ];
  }

  /** Packing a ref leaves only its log to say who had moved it. */
  filesOf(name: ByteString): ByteString[] {
    if (!this.#loose(name)) return [name, PACKED, `logs/${name}`];
    return name === STASH ? [name, `logs/${name}`] : [name];
  }

  locksOf(name: ByteString): ByteString[] {
    return [`${name}.lock`, `${PACKED}.lock`];
  }

  writesFor(updates: RefUpdate[]): Write[] {
    const deleted = new Set(updates.flatMap(({ name, ref }) => (ref === null ? name : [])));
    const writes = updates.flatMap((update) => [...this.#refWrites(update), ...this.#logWrites(update)]);
    if (![...deleted].some((name) => this.#packed().has(name))) return writes;
    const kept = (line: ByteString, _: string, name: ByteString): ByteString =>
      deleted.has(name) ? '' : line;
    const packed = textOf(this.directory.fileAt(PACKED)).replace(PACKED_LINE, kept);
    return [...writes, { path: PACKED, data: toBuffer(packed) }];
  }

  #refWrites({ name, ref }: RefUpdate): Write[] {
    return ref === undefined ? [] : [{ path: name, data: ref && toBuffer(`${ref.value}\n`) }];
  }

  #logWrites({ name, ref, log, logged }: RefUpdate): Write[] {
    const path = `logs/${name}`;
    if (ref === null) return [{ path, data: null }];
    if (!log && logged.length === 0) return [];
    const earlier = log?.map(lineOf).join('') ?? textOf(this.directory.fileAt(path));
    return [{ path, data: toBuffer(earlier + logged.map(lineOf).join('')) }];
  }

  #loose(name: ByteString): FileNode | undefined {
    const node = name === 'HEAD' ? this.directory.child(name) : this.directory.fileAt(name);
    return node?.isDirectory ? undefined : node;
  }

  /** But for those of remotes, which can be many. */
  #looseFiles(): Map<ByteString, FileNode> {
    const refs = this.directory.at('refs');
    const names = this.directory.names().filter((name) => ROOT_REF.test(name));
    const files = new Map(names.map((name) => [name, this.directory.child(name)!]));
    for (const name of refs?.names().filter((name) => !REMOTE_REF.test(`refs/${name}/`)) ?? []) {
      const node = refs!.child(name)!;
      if (!node.isDirectory) files.set(`refs/${name}`, node);
      for (const [path, file] of node.descendants(`refs/${name}/`)) files.set(path, file);
    }
    return files;
  }

  #packed(): Map<ByteString, Ref> {
    const file = this.directory.fileAt(PACKED);
    if (!file) return new Map();
    const lines = (): RegExpExecArray[] => [...textOf(file).matchAll(PACKED_LINE)];
    return cache.get(
      file,
      () => new Map(lines().map(([, id, name, peeled]) => [name!, { value: id!, peeled }])),
    );
  }
}
