/** The syntax of git's configuration files. */
import type { ByteString } from '../../system/bytes.js';
import { ParsedFiles } from './cache.js';
import type { FileNode } from './files.js';

/** The key is in small letters, but for a subsection. A key without `=` has the value null, which means true. */
export type Setting = [key: ByteString, value: ByteString | null];

const cache = new ParsedFiles<Setting[]>(4 << 20, (settings) => settings.flat().join().length * 4);
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', b: '\b', '\n': '' };

const SKIPPED = /[ \t\r\n]+|[#;][^\n]*/y;
const SECTION = /\[([\w.-]+)(?:[ \t]+"((?:[^"\\\n]|\\[^\n])*)")?\]/y;
const KEY = /([a-z][a-z\d-]*)[ \t]*(=?)/iy;
/** White space, an escape, a quote, or other text. */
const VALUE_PART = /([ \t\r]+)|\\([^])|(")|[#;]|[^ \t\r\n\\"#;]+/y;

class Parser {
  #at = 0;

  constructor(private readonly text: ByteString) {}

  /** It stops at the first mistake, where git would refuse to run. */
  *settings(): Generator<Setting> {
    for (let section = ''; ;) {
      if (this.#take(SKIPPED)) continue;
      const [, name, subsection] = this.#take(SECTION) ?? [];
      if (name !== undefined) {
        section =
          name.toLowerCase() + (subsection === undefined ? '' : `.${subsection.replace(/\\(.)/g, '$1')}`);
        continue;
      }
      const [, key, equals] = this.#take(KEY) ?? [];
      if (key === undefined) return;
      yield [`${section}.${key.toLowerCase()}`, equals ? this.#value() : null];
    }
  }

  #value(): ByteString {
    let [value, gap, quoted] = ['', '', false];
    for (let part; (part = this.#take(VALUE_PART));) {
      const [text, space, escaped, quote] = part;
      if (!quoted && (text === '#' || text === ';')) {
        this.#at--;
        break;
      }
      if (space && !quoted) gap = value && space;
      else [value, gap] = [value + gap + (quote ? '' : escaped ? (ESCAPES[escaped] ?? escaped) : text), ''];
      if (quote) quoted = !quoted;
    }
    return value;
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.text);
    if (match) this.#at = pattern.lastIndex;
    return match;
  }
}

/** What one file says, without the files that it includes. */
export function settingsIn(file: FileNode | undefined): Setting[] {
  if (!file) return [];
  const text = (): ByteString => file.text().replace(/^\xef\xbb\xbf|\r(?=\n)/g, '');
  return cache.get(file, () => [...new Parser(text()).settings()]);
}

export function isTrue(value: ByteString | null | undefined): boolean {
  return value === null || (value !== undefined && !/^(false|no|off|[+-]?0*)$/i.test(value));
}
