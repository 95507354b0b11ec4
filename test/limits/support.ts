import fs from 'node:fs';
import { join } from 'node:path';
import { type Job, type Sandbox, until } from '../support/index.js';

/** The seconds of processor time that a process has used, which unlike the clock do not grow with the machine's load. */
export function cpuSeconds(pid: number): number {
  const fields = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ');
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

export function peakMegabytes(pid: number): number {
  return Number(/VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) / 1024;
}

/** For a script: its commands die if they take more than this. */
export const CAPPED = 'ulimit -d 1000000 -t 20';

/** Before the server starts: lets a test stop it wherever it runs one of these programs. */
export function gate(box: Sandbox, ...programs: string[]) {
  const [closed, arrived] = [join(box.tmp, 'closed'), join(box.tmp, 'arrived')];
  for (const program of programs) {
    const script = `#!/bin/sh
      [ ! -e ${closed} ] || touch ${arrived}
      while [ -e ${closed} ]; do sleep 0.02; done
      PATH=/usr/bin:/bin exec ${program} "$@"`;
    fs.writeFileSync(join(box.root, 'bin', program), script, { mode: 0o755 });
  }
  return {
    close: () => fs.writeFileSync(closed, ''),
    open: () => fs.rmSync(closed),
    async reached() {
      await until(`the server to run ${programs[0]}`, () => fs.existsSync(arrived));
      fs.rmSync(arrived);
    },
  };
}

export async function said(job: Job, text: string): Promise<void> {
  await until(`"${text}"`, () => job.stderr.includes(text));
}

export async function interrupt(job: Job): Promise<void> {
  process.kill(-job.pid, 'SIGINT');
  await job.result();
}
