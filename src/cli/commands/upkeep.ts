import type { Command } from 'commander';
import { doctor, type DoctorCheck, installService, uninstallService } from '../../sdk/index.js';
import {
  addCommand,
  addWorkspaceCommand,
  type CommonOptions,
  exemptProcesses,
  openWorkspace,
  report,
} from '../command.js';
import { color, done, plain, warn } from '../terminal.js';

const MARKS = { ok: color.green('✓'), warning: color.yellow('!'), failed: color.red('✗') };

function addRestartCommand(program: Command): void {
  addWorkspaceCommand(
    program,
    'restart',
    'Replace the server, as after an upgrade; programs see only a pause',
    ['restart', 'restart -w ~/code/app --force'],
  )
    .option('--force', 'kill a server that does not answer, and go on even if programs will get errors')
    .action(async (flags: CommonOptions & { force?: boolean }) => {
      const workspace = await openWorkspace(flags);
      const result = await workspace.restart({ force: flags.force, exempt: exemptProcesses() });
      if (!result.seamless) warn('it had to be mounted afresh: programs in it must enter it again (`cd .`)');
      const path = plain(workspace.path);
      await report(flags, { wsId: workspace.id, path: workspace.path, ...result }, () => [
        result.serverPid === null
          ? `${path} is not mounted, so it has no server to restart.`
          : done(`Restarted the server of ${path} (pid ${result.serverPid})`),
      ]);
    });
}

function checkLines({ name, status, detail, fix }: DoctorCheck): string[] {
  return [`${MARKS[status]} ${plain(name)}: ${plain(detail)}`, ...(fix ? [`    fix: ${plain(fix)}`] : [])];
}

function addDoctorCommand(program: Command): void {
  addCommand(program, 'doctor', 'Check this machine and every workspace, and say how to fix what is wrong', [
    'doctor',
    'doctor --json',
  ]).action(async (flags: CommonOptions) => {
    const result = await doctor();
    await report(flags, result, () => result.checks.flatMap(checkLines));
    if (!result.ok) process.exitCode = 1;
  });
}

function addServiceCommands(program: Command): void {
  const service = program
    .command('service')
    .description('Mount the workspaces again at login, through systemd')
    .addHelpText('after', '\nExamples:\n  epochfs service install\n  epochfs service uninstall');
  addCommand(service, 'install', 'Write and enable a systemd user unit that runs `epochfs mount --all`', [
    'service install',
  ]).action(async (flags: CommonOptions) => {
    const result = await installService();
    await report(flags, result, () => [
      done(`${result.changed ? 'Installed' : 'Already installed:'} ${plain(result.path)}`),
      '  It runs from your next login on. To keep the mounts while you are logged out: loginctl enable-linger',
    ]);
  });
  addCommand(service, 'uninstall', 'Remove that unit; what is mounted stays mounted', [
    'service uninstall',
  ]).action(async (flags: CommonOptions) => {
    const result = await uninstallService();
    await report(flags, result, () => [
      done(result.changed ? `Removed ${plain(result.path)}` : 'No unit is installed'),
    ]);
  });
}

export function addUpkeepCommands(program: Command): void {
  addRestartCommand(program);
  addDoctorCommand(program);
  addServiceCommands(program);
}
