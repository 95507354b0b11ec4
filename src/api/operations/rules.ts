/** The rules that keep sessions from changing paths, and paths out of the history. */
import { field } from '../fields.js';
import { type Operation, returns } from '../operation.js';
import type { ChangedExclusions, ChangedRules, Exclusions, Rules } from '../results/index.js';

const patterns = field('words', "in gitignore's syntax, from the workspace's root", { required: true });

export const rules = {
  protect: {
    summary: "Keep agents' sessions from changing some paths",
    effect: 'adds',
    callers: 'user',
    input: {
      patterns,
      remove: field('flag', 'take these rules away'),
      session: field('session', 'for this session alone'),
    },
    result: returns<ChangedRules>(),
  },
  rules: {
    summary: 'List the patterns of the paths that sessions may not change',
    effect: 'reads',
    input: {},
    result: returns<Rules>(),
  },
  exclude: {
    summary: 'Keep no history of some paths, such as build outputs or a database',
    effect: 'destroys',
    callers: 'user',
    input: {
      patterns,
      remove: field('flag', 'take these rules away'),
      forget: field('flag', 'also let go of the old versions from before the rule'),
    },
    result: returns<ChangedExclusions>(),
  },
  exclusions: {
    summary: 'List the patterns of the paths that have no history',
    effect: 'reads',
    input: {},
    result: returns<Exclusions>(),
  },
  restrict: {
    summary: 'Give a session further rules, and name those that match nothing. A session may ask for this',
    effect: 'adds',
    callers: 'internal',
    input: { patterns, session: field('session', "the default is the caller's") },
    result: returns<string[]>(),
  },
} satisfies Record<string, Operation>;
