import type { Command } from 'commander';
import { doctor, type DoctorCheck } from '../../sdk/doctor.js';
import { addCommand, type CommonOptions, explain, report, wantsJson } from '../command.js';
import { color, localTime, plain } from '../terminal.js';

const MARKS = { ok: color.green('✓'), warning: color.yellow('!'), failed: color.red('✗') };

function checkLines({ name, status, detail, fix }: DoctorCheck): string[] {
  return [`${MARKS[status]} ${plain(name)}: ${plain(detail)}`, ...(fix ? [`    fix: ${plain(fix)}`] : [])];
}

const DETAILS = `It checks /dev/fuse, fusermount3, AppArmor, user_allow_other, the kernel's version, the addon, free
space and stale mounts, and what git, pnpm and systemd make of each mount. For each agent on this machine it shows
when its hook last fired in this workspace, or else in each that is mounted, and why it may not. The exit code is 1 if a check fails; a warning does not count.`;

export function addDoctorCommand(program: Command): void {
  const summary = 'Check this machine and every workspace, and say how to fix what is wrong';
  const command = addCommand(program, 'doctor', summary, ['doctor', 'doctor --json']);
  explain(command, DETAILS).action(async (flags: CommonOptions) => {
    const { harnessChecks } = await import('../../agents/doctor.js');
    const { ok, checks } = await doctor();
    const result = {
      ok,
      checks: [...checks, ...(await harnessChecks(wantsJson(flags) ? String : localTime))],
    };
    await report(flags, result, () => result.checks.flatMap(checkLines));
    if (!result.ok) process.exitCode = 1;
  });
}
