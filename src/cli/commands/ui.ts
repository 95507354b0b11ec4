import { spawn } from 'node:child_process';
import { type Command, InvalidArgumentError } from 'commander';
import { requireWholeAddon } from '../../system/addon.js';
import { addWorkspaceCommand, type CommonOptions, openWorkspace, wantsJson } from '../command.js';
import type { CommandJson } from '../json.js';
import { color, plain, print, printJson, warn } from '../terminal.js';

interface UiOptions extends CommonOptions {
  port?: number;
  open: boolean;
  frameOrigin?: string[];
}

function portNumber(value: string): number {
  if (!/^\d{1,5}$/.test(value) || Number(value) > 65535)
    throw new InvalidArgumentError('Give a number from 0 to 65535.');
  return Number(value);
}

/** A content security policy cannot name an IPv6 address. */
function addLoopbackOrigin(value: string, earlier: string[] = []): string[] {
  if (!/^https?:\/\/(127\.0\.0\.1|localhost)(:\d+)?\/?$/i.test(value) || !URL.canParse(value))
    throw new InvalidArgumentError(
      'Give an origin on 127.0.0.1 or localhost, such as http://localhost:3080.',
    );
  return [...earlier, new URL(value).origin];
}

function openBrowser(url: string): void {
  const failed = (): void => warn('xdg-open could not start a browser; open the address yourself');
  spawn('xdg-open', [url], { stdio: 'ignore', detached: true })
    .on('error', failed)
    .on('exit', (code) => code && failed())
    .unref();
}

export function addUiCommand(program: Command): void {
  addWorkspaceCommand(program, 'ui', 'Review what each turn changed, and rewind, in a browser', [
    'ui',
    'ui --port 8080 --no-open',
    'ui --port 0 --no-open --json --frame-origin http://127.0.0.1:3080',
  ])
    .option(
      '--port <n>',
      'the port on 127.0.0.1; 0 is any free one (default: 7419 if it is free)',
      portNumber,
    )
    .option('--no-open', 'only print the address')
    .option(
      '--frame-origin <origin>',
      'let this loopback origin frame the page (repeatable)',
      addLoopbackOrigin,
    )
    .action(async (flags: UiOptions) => {
      const workspace = await openWorkspace(flags);
      const { path } = workspace;
      // Otherwise it would start, and its metrics would say that the server is down.
      requireWholeAddon();
      // Standing in the workspace would stop it from being unmounted.
      process.chdir('/');
      const { serve } = await import('../../web/server.js');
      const { url, origin, token, launchUrl } = await serve(workspace, flags.port, flags.frameOrigin ?? []);
      if (wantsJson(flags))
        printJson({ url, origin, token, workspace: path, pid: process.pid } satisfies CommandJson['ui'], 0);
      else
        print([
          `Reviewing ${plain(path)} at`,
          '',
          `  ${color.cyan(url)}`,
          '',
          color.dim('Press Ctrl+C to stop.'),
        ]);
      if (flags.open) openBrowser(launchUrl);
      for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit());
    });
}
