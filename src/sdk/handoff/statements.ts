/** The lines of a resume document. Each has one tag, at its start, and no value in it can end the line or forge a tag. */
import type { Claim } from '../../api/results/index.js';

export type Statement = string & { readonly tagged: true };
/** Anything but a `Claim`. */
export type Fact = number | (string & { readonly unverified?: never });

const INVISIBLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;
const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };
const TAG = /\p{Ps}[^\p{L}\p{N}\p{Ps}]*(observed|verified|agent.?reported)[^\p{L}\p{N}\p{Pe}]*\p{Pe}/giu;

function inert(text: string): string {
  return text
    .replace(TAG, (_, tag: string) => `(${tag.toLowerCase()})`)
    .replace(
      INVISIBLE,
      (character) => ESCAPES[character] ?? `\\u{${character.codePointAt(0)!.toString(16)}}`,
    );
}

/** For a path, a command or output, which must stay as it is. */
export function code(text: string & Fact): string {
  const shown = inert(text);
  const longest = (shown.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const [fence, space] = ['`'.repeat(longest + 1), longest > 0 ? ' ' : ''];
  return `${fence}${space}${shown}${space}${fence}`;
}

function factTagged(tag: string): (words: TemplateStringsArray, ...facts: Fact[]) => Statement {
  return (words, ...facts) => `- [${tag}] ${inert(String.raw({ raw: words }, ...facts))}` as Statement;
}

/** What the machine saw. */
export const observed = factTagged('OBSERVED');
/** What the machine saw, and has just found to hold still. */
export const verified = factTagged('VERIFIED');

export function reported(claim: Claim, lead: '' | 'Agent: ' | 'Status: ' = ''): Statement {
  const text = inert(claim).replace(/\[REDACTED:[a-z-]+\](?![([:])|\\(?=[[\]<])|[[\]<]/g, (match) =>
    match.length > 1 ? match : `\\${match}`,
  );
  return `- [AGENT-REPORTED] ${lead}${text}` as Statement;
}
