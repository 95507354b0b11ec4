import { readFile } from 'node:fs/promises';
import type { Socket } from 'node:net';

/** As `/proc/net` writes 127.0.0.1, alone or mapped into IPv6. */
const LOOPBACK = /^(?:0000000000000000FFFF0000)?0100007F:([\dA-F]{4})$/;

function portOf(address = ''): number {
  return parseInt(LOOPBACK.exec(address)?.[1] ?? '', 16);
}

/** Whether the other end of a loopback connection is open in a process of our own user. */
export async function isOwnUser({ remotePort, localPort }: Socket): Promise<boolean> {
  const tables = ['tcp', 'tcp6'].map((name) => readFile(`/proc/net/${name}`, 'latin1').catch(() => ''));
  return (await Promise.all(tables))
    .flatMap((table) => table.split('\n'))
    .some((line) => {
      // A socket that its process has closed has no inode, and counts as root's.
      const [, local, remote, , , , , uid, , inode] = line.trim().split(/\s+/);
      const isPeer = portOf(local) === remotePort && portOf(remote) === localPort;
      return isPeer && inode !== '0' && Number(uid) === process.geteuid!();
    });
}
