/** Finds a sandbox's own keeper and server without asking the server, which may be dead or stopped. */
import fs from 'node:fs';
import type { Folder } from '../../src/home/folder.js';
import { Registry } from '../../src/home/registry.js';
import { tolerating } from '../../src/system/errors.js';
import type { Sandbox } from '../support/index.js';

const whileAlive = <T>(look: () => T) => tolerating(['ENOENT', 'ESRCH', 'EACCES'], look);

export function folderOf(box: Sandbox): Folder {
  return new Registry(box.home).folders()[0];
}

/** The keeper's children. One that was killed may linger beside its successor. */
export function serversOf(keeper: number): number[] {
  const children = whileAlive(() => fs.readFileSync(`/proc/${keeper}/task/${keeper}/children`, 'utf8')) ?? '';
  return children.split(' ').filter(Boolean).map(Number);
}

function openBy(task: string): string[] {
  const fds = whileAlive(() => fs.readdirSync(`${task}/fd`)) ?? [];
  return fds.flatMap((fd) => whileAlive(() => fs.readlinkSync(`${task}/fd/${fd}`)) ?? []);
}

export function hasStoreOpen(pid: number): boolean {
  return openBy(`/proc/${pid}`).some((path) => path.endsWith('/index/LOCK'));
}

function stateOf(task: string): string | undefined {
  return whileAlive(() => fs.readFileSync(`${task}/stat`, 'utf8').split(') ')[1][0]);
}

export function isStopped(pid: number): boolean {
  return stateOf(`/proc/${pid}`) === 'T';
}

/** Whether the thread that notifies the kernel, which holds no other descriptor, sleeps where no signal reaches it. */
export function hasBlockedNotification(pid: number): boolean {
  const tasks = fs.readdirSync(`/proc/${pid}/task`).map((thread) => `/proc/${pid}/task/${thread}`);
  return tasks.some((task) => stateOf(task) === 'D' && openBy(task).join() === '/dev/fuse');
}
