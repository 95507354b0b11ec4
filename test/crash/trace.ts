/** Records what a program does to the files below one directory, with strace. */
import { readFileSync } from 'node:fs';
import { Job } from '../support/index.js';

/** Paths are relative to the directory. `since` is how many events had happened when a sync began. */
export type Event = { path: string } & (
  | { kind: 'open'; fd: number; create: boolean; truncate: boolean; append: boolean }
  | { kind: 'write'; fd: number; offset?: number; data: Buffer }
  | { kind: 'truncate'; fd: number; size: number }
  | { kind: 'sync'; fd: number; since: number }
  | { kind: 'mkdir' | 'remove' }
  | { kind: 'rename' | 'link'; to: string }
  | { kind: 'printed'; text: string }
);

interface SystemCall {
  name: string;
  /** With each string and each descriptor's path taken out. */
  args: string[];
  strings: Buffer[];
  fdPaths: string[];
  result: number;
  since: number;
}

const PLAIN = 'open openat write writev pwrite64 pwritev ftruncate fsync fdatasync mmap';
const NAMING = 'mkdir mkdirat unlink unlinkat rmdir rename renameat renameat2 link linkat';
/** These could change a file too. The disk does not model them, so their use on the store is an error. */
const REFUSED =
  'creat openat2 truncate fallocate pwritev2 copy_file_range sendfile splice symlink symlinkat syncfs';

const unhex = (text: string) => Buffer.from(text.replaceAll('\\x', ''), 'hex');

function parse(line: string, since: number): SystemCall | undefined {
  const [strings, fdPaths]: [Buffer[], string[]] = [[], []];
  const bare = line
    .replace(/"([^"]*)"/g, (_, hex) => (strings.push(unhex(hex)), ''))
    .replace(/<([^>]*)>(\(deleted\))?/g, (_, hex) => (fdPaths.push(unhex(hex).toString()), ''));
  const [, name, args, result] = /^(\w+)\((.*)\) += (\d\w*)/.exec(bare) ?? [];
  return name ? { name, args: args.split(', '), strings, fdPaths, result: Number(result), since } : undefined;
}

function toEvent(
  { name, args, strings, fdPaths, result, since }: SystemCall,
  top: string,
): Event | undefined {
  const writes = /^p?write/.test(name);
  const fd = Number(args[0]);
  if (writes && fd === 1) return { kind: 'printed', path: '', text: Buffer.concat(strings).toString() };
  const named = name.startsWith('open')
    ? fdPaths.slice(-1)
    : [...(writes ? [] : strings.map(String)), ...fdPaths];
  const [path, to] = named.filter((p) => `${p}/`.startsWith(`${top}/`)).map((p) => p.slice(top.length + 1));
  if (path === undefined) return undefined;
  const has = (flag: string) => args.some((arg) => arg.split('|').includes(flag));
  if (writes) {
    const offset = name.startsWith('p') ? Number(args.at(-1)) : undefined;
    return { kind: 'write', path, fd, offset, data: Buffer.concat(strings, result) };
  }
  if (/^open(at)?$/.test(name))
    return {
      kind: 'open',
      path,
      fd: result,
      create: has('O_CREAT'),
      truncate: has('O_TRUNC'),
      append: has('O_APPEND'),
    };
  if (name === 'ftruncate') return { kind: 'truncate', path, fd, size: Number(args[1]) };
  if (/^f(data)?sync$/.test(name)) return { kind: 'sync', path, fd, since };
  if (name.startsWith('mkdir')) return { kind: 'mkdir', path };
  if (/^(unlink|rmdir)/.test(name)) return { kind: 'remove', path };
  if (/^(rename|link)/.test(name)) return { kind: name.startsWith('link') ? 'link' : 'rename', path, to };
  if (name === 'mmap' && !(has('PROT_WRITE') && has('MAP_SHARED'))) return undefined;
  throw new Error(`the simulated disk does not know ${name}, which was used on ${path}`);
}

/** A call that another thread's interrupts takes two lines. It counts from its end. */
function eventsIn(trace: string, top: string): Event[] {
  const events: Event[] = [];
  const unfinished = new Map<string, { start: string; since: number }>();
  for (const line of trace.split('\n')) {
    const [, thread, resumed, text = ''] = /^(\d+) +(<\.\.\. \w+ resumed>)?(.*)$/.exec(line) ?? [];
    const { start, since } = resumed ? unfinished.get(thread)! : { start: '', since: events.length };
    if (text.endsWith(' <unfinished ...>')) {
      unfinished.set(thread, { start: text.slice(0, text.lastIndexOf(' <')), since });
      continue;
    }
    const call = parse(start + text, since);
    const event = call && toEvent(call, top);
    if (event) events.push(event);
  }
  return events;
}

/** Runs a program of one process, and returns what it did below `top` and printed, in order. */
export async function record(argv: string[], top: string, tracePath: string): Promise<Event[]> {
  const calls = `${PLAIN} ${NAMING} ${REFUSED}`.split(' ').map((name) => `?${name}`);
  const options = ['-f', '-qq', '-y', '-xx', '-s', String(1 << 24), '--seccomp-bpf', '-e', `trace=${calls}`];
  const env = { ...process.env, UV_USE_IO_URING: '0' };
  await new Job(['strace', ...options, '-o', tracePath, ...argv], '/', env).output();
  return eventsIn(readFileSync(tracePath, 'latin1'), top);
}
