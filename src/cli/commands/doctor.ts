import type { Command } from 'commander';
import { doctor, type DoctorCheck } from '../../sdk/doctor.js';
import { addCommand, type CommonOptions, report } from '../command.js';
import { color, plain } from '../terminal.js';

const MARKS = { ok: color.green('✓'), warning: color.yellow('!'), failed: color.red('✗') };

function checkLines({ name, status, detail, fix }: DoctorCheck): string[] {
  return [`${MARKS[status]} ${plain(name)}: ${plain(detail)}`, ...(fix ? [`    fix: ${plain(fix)}`] : [])];
}

export function addDoctorCommand(program: Command): void {
  addCommand(program, 'doctor', 'Check this machine and every workspace, and say how to fix what is wrong', [
    'doctor',
    'doctor --json',
  ]).action(async (flags: CommonOptions) => {
    const result = await doctor();
    await report(flags, result, () => result.checks.flatMap(checkLines));
    if (!result.ok) process.exitCode = 1;
  });
}
