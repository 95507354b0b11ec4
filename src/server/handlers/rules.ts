/** What the server does for `protect`. */
import type { Params } from '../../api/operations/index.js';
import type { Rules } from '../../api/results/index.js';
import { checkCount, matchesNothing, tidiedPattern } from '../../history/guards/patterns.js';
import { findSession } from '../../history/sessions.js';
import { EpochfsError } from '../../system/errors.js';
import { type Call, type Handlers, queued } from './call.js';
import { callerOf, enterSession, requirePerson } from './permissions.js';

function rules({ workspace: { store } }: Call): Rules {
  const restricted = store.sessions.all().filter((session) => session.rules?.length);
  return {
    patterns: [...(store.sessions.rules ?? [])],
    sessions: restricted.map(({ id, rules }) => ({ id, patterns: rules!.flat() })),
  };
}

function tidied({ mount }: Call, patterns: string[]): string[] {
  checkCount(patterns);
  return [...new Set(patterns.map((pattern) => tidiedPattern(pattern, mount.roots, mount.live.head)))];
}

function add(call: Call, patterns: string[], session: string | undefined): string[] {
  const { store, head } = call.mount.live;
  if (session === undefined) {
    const all = [...(store.sessions.rules ?? []).filter((rule) => !patterns.includes(rule)), ...patterns];
    checkCount(all);
    store.sessions.setRules(all);
  } else {
    checkCount([...(store.sessions.named(session)?.rules?.flat() ?? []), ...patterns]);
    enterSession(call, session, patterns);
  }
  return patterns
    .filter((pattern) => matchesNothing(pattern, head, patterns.length))
    .map(
      (pattern) =>
        `'${pattern}' matches nothing that is there now; patterns mind case, and follow no symbolic link`,
    );
}

function remove({ workspace: { store } }: Call, patterns: string[], id: string | undefined): string[] {
  const session = id === undefined ? undefined : findSession(store, id);
  const lists = session ? (session.rules ?? []) : [store.sessions.rules ?? []];
  const unknown = patterns.find((pattern) => !lists.flat().includes(pattern));
  if (unknown !== undefined)
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `there is no rule '${unknown}'`,
      '`epochfs protect --list` shows the rules',
    );
  const left = lists.map((list) => list.filter((rule) => !patterns.includes(rule)));
  if (session)
    store.sessions.setRulesOf(
      session,
      left.filter(({ length }) => length > 0),
    );
  else store.sessions.setRules(left[0]!);
  return [];
}

export const protecting = {
  rules,

  protect: queued(async (call, params: Params<'protect'>) => {
    requirePerson(call, 'change the rules');
    const warnings = (params.remove ? remove : add)(call, tidied(call, params.patterns), params.session);
    await call.workspace.store.sync();
    return { ...rules(call), warnings };
  }),

  restrict: queued(async (call, { patterns, session = callerOf(call)?.id }) => {
    if (session === undefined)
      throw new EpochfsError(
        'SESSION_NOT_FOUND',
        'this command is in no session, so there is nobody to hold to the rules',
        'start the agent with `epochfs run --enforce REF`',
      );
    const warnings = add(call, tidied(call, patterns), session);
    await call.workspace.store.sync();
    return warnings;
  }),
} satisfies Partial<Handlers>;
