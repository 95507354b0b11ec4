/** A do-not entry as a path or a pattern. */
import fs from 'node:fs';
import { join, posix } from 'node:path';
import ignore from 'ignore';
import type { Claim, Drift, SortedChange } from '../../api/results/index.js';
import { isAtOrBelow } from '../../system/bytes.js';
import { isWithin } from '../../system/mounts.js';

const WILDCARD = /[*?]/;

/** An absolute path inside the workspace becomes a relative one, which holds in a fork too. */
export function relativeRule(root: string, rule: Claim): Claim {
  return posix.isAbsolute(rule) && isWithin(root, rule)
    ? ((posix.relative(root, rule) || '.') as Claim)
    : rule;
}

/** A path that leads out of the workspace keeps its `..`, and so matches nothing. */
function pathOf(rule: string): string {
  return posix.normalize(`./${rule}/`).replace(/^\.\/$|\/$/, '');
}

function leadsOut(rule: string): boolean {
  return isAtOrBelow('..', pathOf(rule));
}

/** A pattern is read as in `.gitignore`, and so never matches the root. Version control's own files count only for a rule that names them. */
function matcherFor(rule: string): (path: string, vcs: string | undefined) => boolean {
  const literal = pathOf(rule);
  const pattern = WILDCARD.test(rule)
    ? ignore({ ignorecase: false, allowRelativePaths: true }).add([rule.replace(/^\.\//, '/')])
    : undefined;
  const has = (path: string, name: string): boolean => path.split('/').includes(name);
  return (path, vcs) =>
    (vcs === undefined || !has(path, vcs) || has(literal, vcs)) &&
    (isAtOrBelow(literal, path) || (path !== '.' && (pattern?.ignores(path) ?? false)));
}

export function forbiddenAmong(changes: SortedChange[], rules: Claim[]): Drift['forbidden'] {
  const touched = new Map(
    changes.flatMap(({ path, from = path, vcs }) => [
      [from, vcs],
      [path, vcs],
    ]),
  );
  const pathsFor = (matches: ReturnType<typeof matcherFor>): string[] =>
    [...touched].flatMap(([path, vcs]) => (matches(path, vcs) ? path : []));
  return rules
    .map((rule) => ({ rule, paths: pathsFor(matcherFor(rule)) }))
    .filter(({ paths }) => paths.length > 0);
}

/** The entries as rules in gitignore's syntax. Advice in words becomes a rule that matches nothing. */
export function patternsOf(rules: Claim[]): string[] {
  const usable = rules.filter(
    (rule) => !rule.split('/').includes('..') && !/\p{Cc}/u.test(rule) && rule.length < 500,
  );
  return usable.map((rule) =>
    WILDCARD.test(rule) ? rule.replace(/^[!#]/, '\\$&') : `./${pathOf(rule).replace(/[[\\]| $/g, '\\$&')}`,
  );
}

/** Whoever gave such a rule may think that something is being watched. */
export function namesNothing(root: string, rule: string): boolean {
  return leadsOut(rule) || (!WILDCARD.test(rule) && !fs.existsSync(join(root, pathOf(rule))));
}
