/** What kind of program a process is, by its name and how it was started. */
import fs from 'node:fs';
import { tolerating } from './errors.js';
import { type Occupant } from './occupants.js';
import { commandLineOf, processInfo, UNREADABLE } from './processes.js';

const NAMED = 10;
const SHELL = /^((ba|z|da|a|k|mk|c|tc|ya|xon)?sh|fish|nu|elvish|pwsh)$/;
/** These stand wherever they were started, and use no file there. */
const TERMINAL =
  /^(tmux(: .*)?|screen|SCREEN|zellij|script|sudo|su|xterm|alacritty|kitty|foot|konsole|ghostty|wezterm-gui|gnome-terminal-?)$/;
/** These name every file by its whole path, so they save through the mount. */
const WINDOWED_EDITOR =
  /^(code(-insiders|-oss)?|codium|cursor|windsurf|zed(-editor)?|sublime_text|kate|gedit)$/;
/** These save relative to where they stand. */
const TERMINAL_EDITOR = /^(vi|[gn]?vim(\..*)?|nano|emacs.*|hx|helix|micro|kak)$/;

export type Named = Pick<Occupant, 'pid' | 'command'>;

export function namesOf(processes: Named[]): string {
  const names = processes.slice(0, NAMED).map(({ pid, command }) => `${command} (pid ${pid})`);
  return names.join(', ') + (processes.length > NAMED ? ` and ${processes.length - NAMED} more` : '');
}

/** A shell that takes its commands from a terminal, and runs no script. A job of its own is judged by itself. */
export function isIdleShell({ pid, command }: Named): boolean {
  if (!SHELL.test(command) || processInfo(pid)?.isSubshell !== false) return false;
  const input = tolerating(UNREADABLE, () => fs.readlinkSync(`/proc/${pid}/fd/0`)) ?? '';
  const words = commandLineOf(pid);
  // Terminals name a start-up file or command in these ways.
  const isOption = (word: string, n: number): boolean =>
    /^--(rcfile|init-file|init-command)$|^-[oOC]$/.test(words[n]!) ||
    /^(--(?!command)|[-+][^c]+$)/.test(word);
  return /^\/dev\/(pts\/|tty)/.test(input) && words.slice(1).every(isOption);
}

/** Whether it has no cause to use the directory that it stands in. */
export function isBystander({ command }: Named): boolean {
  return TERMINAL.test(command) || WINDOWED_EDITOR.test(command);
}

export function isTerminalEditor({ command }: Named): boolean {
  return TERMINAL_EDITOR.test(command);
}

export function isEditor(process: Named): boolean {
  return isTerminalEditor(process) || WINDOWED_EDITOR.test(process.command);
}
