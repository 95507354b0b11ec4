import type { Command } from 'commander';
import { installService, uninstallService } from '../../sdk/service.js';
import { addCommand, type CommonOptions, explain, report } from '../command.js';
import { done, plain } from '../terminal.js';

const DETAILS = `The unit is epochfs.service, under $XDG_CONFIG_HOME or ~/.config, and covers the present state
directory. Install it again if Node.js or epochfs moves.`;

export function addServiceCommands(program: Command): void {
  const service = program
    .command('service')
    .description('Mount the workspaces again at login, through systemd')
    .addHelpText('after', '\nExamples:\n  epochfs service install\n  epochfs service uninstall');
  explain(service, DETAILS);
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
