/** Git's wildcards, over bytes. No regular expression runs a pattern, so none can take exponential time. */
import type { ByteString } from '../../system/bytes.js';

/** Each two characters of `ranges` are the ends of one range. */
interface ByteSet {
  ranges: string;
  negated: boolean;
}

/** A number is a byte, or `STAR`. */
type Token = number | ByteSet;
/** The tokens that one name must match, or `STAR` for any number of names. */
type Segment = Token[] | typeof STAR;

/** How many more comparisons may be made. Once it is spent, nothing matches. */
export interface Budget {
  steps: number;
}

const STAR = -1;
const ENDING_BYTES = 8;
const ANY_BYTE: ByteSet = { ranges: '', negated: true };
const CLASSES = new Map(
  Object.entries({
    alnum: '09AZaz',
    alpha: 'AZaz',
    blank: '  \t\t',
    cntrl: '\0\x1f\x7f\x7f',
    digit: '09',
    graph: '!~',
    lower: 'az',
    print: ' ~',
    punct: '!/:@[`{~',
    space: '\t\n\r\r  ',
    upper: 'AZ',
    xdigit: '09AFaf',
  }),
);

/** Git folds the case of ASCII letters alone. */
export function foldCase(text: ByteString): ByteString {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** Adds the small letters of the capitals in a range, which is as far as git folds case inside brackets. */
function withSmallLetters(range: string): string {
  const [low, high] = [range[0]! < 'A' ? 'A' : range[0]!, range[1]! > 'Z' ? 'Z' : range[1]!];
  return low <= high ? range + foldCase(low + high) : range;
}

/** Reads a pattern. A method gives undefined if the pattern is malformed, and so matches nothing. */
class Parser {
  #at = 0;
  /** Where the nearest `]` was last found. Searching again for each `[:` would take quadratic time. */
  #bracket = 0;

  constructor(
    private readonly pattern: ByteString,
    private readonly ignoreCase: boolean,
  ) {}

  segments(): Segment[] | undefined {
    const segments: Segment[] = [];
    for (;;) {
      const start = this.#at;
      const tokens = this.#tokens();
      if (!tokens) return undefined;
      const next = this.pattern[this.#at];
      // Only before a plain slash can two stars stand for no name at all.
      if (!/^\*\*+$/.test(this.pattern.slice(start, this.#at))) segments.push(tokens);
      else segments.push(...(next === '/' ? ([STAR] as const) : ([tokens, STAR] as const)));
      if (next === undefined) return segments;
      this.#at += next === '/' ? 1 : 2;
    }
  }

  #tokens(): Token[] | undefined {
    const { pattern } = this;
    const tokens: Token[] = [];
    while (this.#at < pattern.length && pattern[this.#at] !== '/' && !pattern.startsWith('\\/', this.#at)) {
      const token = this.#token();
      if (token === undefined) return undefined;
      if (token !== STAR || tokens.at(-1) !== STAR) tokens.push(token);
    }
    return tokens;
  }

  #token(): Token | undefined {
    const byte = this.pattern[this.#at++]!;
    if (byte === '*') return STAR;
    if (byte === '?') return ANY_BYTE;
    if (byte === '[') return this.#set();
    if (byte === '\\') return this.pattern[this.#at++]?.charCodeAt(0);
    return (this.ignoreCase ? foldCase(byte) : byte).charCodeAt(0);
  }

  #set(): ByteSet | undefined {
    const { pattern } = this;
    const negated = pattern[this.#at] === '!' || pattern[this.#at] === '^';
    if (negated) this.#at++;
    let ranges = '';
    do {
      const member = this.#isAtClass() ? this.#class() : this.#range();
      if (member === undefined) return undefined;
      ranges += member;
    } while (pattern[this.#at] !== ']');
    this.#at++;
    return { ranges, negated };
  }

  #isAtClass(): boolean {
    if (!this.pattern.startsWith('[:', this.#at)) return false;
    if (this.#bracket !== -1 && this.#bracket <= this.#at)
      this.#bracket = this.pattern.indexOf(']', this.#at);
    return this.#bracket > this.#at + 2 && this.pattern[this.#bracket - 1] === ':';
  }

  #class(): string | undefined {
    const name = this.pattern.slice(this.#at + 2, this.#bracket - 1);
    this.#at = this.#bracket + 1;
    return CLASSES.get(this.ignoreCase && name === 'upper' ? 'alpha' : name);
  }

  /** The first byte of a range is a member even if the range is empty. */
  #range(): string | undefined {
    const low = this.#member();
    if (low === undefined) return undefined;
    if (this.pattern[this.#at] !== '-' || this.pattern[this.#at + 1] === ']') return low + low;
    this.#at++;
    const high = this.#member();
    return high && low + low + (this.ignoreCase ? withSmallLetters(low + high) : low + high);
  }

  #member(): string | undefined {
    const byte = this.pattern[this.#at++];
    return byte === '\\' ? this.pattern[this.#at++] : byte;
  }
}

/** Each part but `STAR` takes one item. After a mismatch only the latest star needs to take more. */
function fits<Part>(
  parts: readonly (Part | typeof STAR)[],
  length: number,
  takes: (part: Part, item: number) => boolean,
  budget: Budget,
): boolean {
  let [part, item, star, retry] = [0, 0, -1, 0];
  while (item < length) {
    if (--budget.steps < 0) return false;
    if (parts[part] === STAR) {
      star = part++;
      retry = item;
    } else if (part < parts.length && takes(parts[part] as Part, item)) {
      part++;
      item++;
    } else if (star < 0) return false;
    else {
      part = star + 1;
      item = ++retry;
    }
  }
  while (parts[part] === STAR && --budget.steps >= 0) part++;
  return part === parts.length;
}

function takesByte(token: Token, byte: number, budget: Budget): boolean {
  if (typeof token === 'number') return token === byte;
  const { ranges, negated } = token;
  budget.steps -= ranges.length;
  for (let at = 0; at < ranges.length; at += 2)
    if (ranges.charCodeAt(at) <= byte && byte <= ranges.charCodeAt(at + 1)) return !negated;
  return negated;
}

function takesName(tokens: Token[], name: ByteString, budget: Budget): boolean {
  return fits<Token>(
    tokens,
    name.length,
    (token, at) => takesByte(token, name.charCodeAt(at), budget),
    budget,
  );
}

export class Glob {
  readonly #segments: Segment[] | undefined;
  /** Most patterns end in plain bytes, which rule out most paths. */
  readonly #ending: ByteString;

  constructor(pattern: ByteString, ignoreCase: boolean) {
    this.#segments = new Parser(pattern, ignoreCase).segments();
    const last = this.#segments?.at(-1);
    const tokens = Array.isArray(last) ? last.slice(-ENDING_BYTES) : [];
    const plain = tokens.slice(
      tokens.findLastIndex((token) => token === STAR || typeof token !== 'number') + 1,
    );
    this.#ending = String.fromCharCode(...(plain as number[]));
  }

  /** `names` are the parts of a path, whose case the caller has folded if it is to be ignored. */
  matches(names: ByteString[], budget: Budget): boolean {
    if (!names[names.length - 1]!.endsWith(this.#ending)) return false;
    const takes = (tokens: Token[], at: number): boolean => takesName(tokens, names[at]!, budget);
    return this.#segments !== undefined && fits<Token[]>(this.#segments, names.length, takes, budget);
  }
}
