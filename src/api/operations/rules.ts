/** The rules that keep sessions from changing paths. */
import { field } from '../fields.js';
import { type Operation, returns } from '../operation.js';
import type { ChangedRules, Rules } from '../results/index.js';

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
  restrict: {
    summary: 'Give a session further rules, and name those that match nothing. A session may ask for this',
    effect: 'adds',
    callers: 'internal',
    input: { patterns, session: field('session', "the default is the caller's") },
    result: returns<string[]>(),
  },
} satisfies Record<string, Operation>;
