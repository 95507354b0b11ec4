import fs from 'node:fs';

export const FILESYSTEM_TYPE = 'fuse.epochfs';

const FUSE_SUPER_MAGIC = 0x65735546;

export interface Device {
  major: number;
  minor: number;
}

export interface MountEntry extends Device {
  path: string;
  type: string;
  source: string;
  /** The filesystem's own. */
  options: string[];
}

/** The parts of a device number as `stat` gives it. */
export function deviceOf(dev: number): Device {
  return { major: (dev >>> 8) & 0xfff, minor: (dev & 0xff) | ((dev >>> 12) & 0xfff00) };
}

function unescape(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
}

function parse(line: string): MountEntry {
  const fields = line.split(' ');
  const separator = fields.indexOf('-', 6);
  const [major, minor] = fields[2]!.split(':').map(Number) as [number, number];
  return {
    path: unescape(fields[4]!),
    type: fields[separator + 1]!,
    source: unescape(fields[separator + 2]!),
    options: fields[separator + 3]!.split(','),
    major,
    minor,
  };
}

/** The mount table, or its lines that contain `text`. This touches no mount, so a server may call it. */
export function mountTable(text = ' ', pid: number | 'self' = 'self'): MountEntry[] {
  const lines = fs.readFileSync(`/proc/${pid}/mountinfo`, 'utf8').split('\n');
  return lines.filter((line) => line.includes(text)).map(parse);
}

/** The topmost epochfs mount at `path`, whether or not a server still answers it. */
export function epochfsMountAt(path: string): MountEntry | undefined {
  return mountTable(FILESYSTEM_TYPE).findLast(
    (mount) => mount.path === path && mount.type === FILESYSTEM_TYPE,
  );
}

/** Whether a file may lie in a workspace, where a mapping of it would keep the mount busy. It takes one system call. */
export function isOnFuse(path: string): boolean {
  return fs.statfsSync(path).type === FUSE_SUPER_MAGIC;
}

/** A device as `/proc/locks` and a process's `maps` write it. */
export function procDevice({ major, minor }: Device): string {
  return [major, minor].map((part) => part.toString(16).padStart(2, '0')).join(':');
}

/** Whether `path` is `directory` or lies below it. Both are canonical. */
export function isWithin(directory: string, path: string): boolean {
  return path === directory || path.startsWith(directory === '/' ? '/' : `${directory}/`);
}
