/** What a runtime tells the installer. */
export { epochfsCommand, packagePath } from '../package.js';

export interface PluginOptions {
  /** Where the skill goes. */
  path?: string;
  /** Also take a checkpoint before each tool that may write. */
  beforeTools?: boolean;
}

/** One file's share of a plugin. Both functions are pure, and get the text without its BOM. */
export interface Part {
  /** What it gives, such as "hooks". */
  what: string;
  path: string;
  /** The text with our share in it. `text` is undefined if there is no file. Throws if it cannot be parsed. */
  add(text: string | undefined): string;
  /** The text without our share, or undefined to delete the file. */
  remove(text: string): string | undefined;
  /** A directory above the file that is ours alone. It goes when uninstalling has left it empty. */
  ownDirectory?: string;
}

export interface Runtime {
  /** One for each file. They are installed in this order, and removed in the reverse. */
  parts(options: PluginOptions): Part[];
  /** What the user should know or do after installing. */
  notes?(options: PluginOptions): string[] | Promise<string[]>;
}

/** A file that is wholly ours. `content` holds `mark`; a file that does not is the user's, and is never touched. */
export function ownFile(
  what: string,
  path: string,
  content: string,
  mark: string,
  ownDirectory?: string,
): Part {
  return {
    what,
    path,
    ownDirectory,
    add(text) {
      if (text !== undefined && !text.includes(mark))
        throw new Error('it is in the way, and is not from epochfs');
      return content;
    },
    remove: (text) => (text.includes(mark) ? undefined : text),
  };
}
