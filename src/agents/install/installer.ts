/** What a runtime says of its plugin, so that it can be installed, checked and removed. */

export interface PluginOptions {
  /** Where the skill goes. */
  path?: string;
  /** Also take a checkpoint before each tool that may write. */
  beforeTools?: boolean;
  /** The workspace to report on, by its id or a directory in it. The default is the current directory's, if it has one. */
  workspace?: string;
  /** The state directory. */
  home?: string;
}

/** What a plugin puts in one file. Both functions are pure, and get the text without its BOM. */
export interface Part {
  /** What it gives, such as "hooks". */
  what: string;
  path: string;
  /** The text with our entries in it. `text` is undefined if there is no file. Throws if it cannot be parsed. */
  add(text: string | undefined): string;
  /** The text without our entries, or undefined to delete the file. */
  remove(text: string): string | undefined;
  /** What stays in place of a file that `remove` deletes, if the user has made it a symbolic link. */
  blank?: string;
  /** A directory above the file that is ours alone. It goes when uninstalling has left it empty. */
  ownDirectory?: string;
}

export interface Installer {
  /** The command that starts the harness, and the folder of its settings. Either shows that it is on this machine. */
  traces?(): { program: string; folder: string };
  /** One for each file. They are installed in this order, and removed in the reverse. */
  parts(options: PluginOptions): Part[];
  /** What in the user's settings keeps the plugin from its work. */
  warnings(): string[];
  /** What keeps it from its work when the agent starts in this directory. */
  warningsIn?(directory: string): string[];
  /** What the user should know or do after installing. */
  nextSteps: string[];
}
