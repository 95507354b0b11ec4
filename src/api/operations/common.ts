/** The fields that operations on several subjects share. */
import { field } from '../fields.js';

export const ref = field(
  'ref',
  "a checkpoint's name, a unique prefix of it, latest, or a time such as @10m",
  { required: true },
);

export const refOrLive = field(
  'ref',
  "a checkpoint's name, a unique prefix of it, latest, a time such as @10m, or live",
  {
    required: true,
  },
);

export const notes = {
  message: field('text', 'what it is', { maxBytes: 64 << 10, flag: '-m, --message <text>' }),
  metadata: field('json', 'any JSON to keep with it', { maxBytes: 1 << 20 }),
};

export const exempt = field('pids', 'processes that may stand in the directory, and will enter it again', {
  callers: 'sdk',
  default: [],
});

export const hide = field('paths', 'leave this out of the fork; repeatable', {
  flag: '--hide <path>',
  max: 1000,
});

export const preview = field('flag', 'show what would change, and change nothing');

export const markers = field('flag', "in a conflict, write both versions of the lines between git's markers");

export const expect = field('word', "a preview's stamp: do what that preview showed, or nothing", {
  callers: 'programs',
});

export const choices = field(
  'json',
  'for each path in conflict, a list with `current`, `incoming` or `both` for each of its `overlaps`; `{}` only asks for those',
  { callers: 'programs', maxBytes: 1 << 20 },
);

/** Which open turns stop the operation. */
export const turnRules = {
  ownTurns: field('words', 'the sessions whose turns the caller works in, and which do not stop it', {
    callers: 'internal',
    default: [],
  }),
  whenIdle: field('flag', 'any other open turn stops it, whatever `session` and `force` say', {
    callers: 'internal',
  }),
};
