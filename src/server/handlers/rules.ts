/** What the server does for `protect` and `exclude`. */
import type { Params } from '../../api/operations/index.js';
import type { Exclusions, Rules } from '../../api/results/index.js';
import { freeze } from '../../history/checkpoint.js';
import { Excluded } from '../../history/exclusions/excluded.js';
import { trackedFiles } from '../../history/exclusions/tracked.js';
import { checkCount, matchesNothing, tidiedPattern } from '../../history/guards/patterns.js';
import { namesVcs } from '../../history/guards/protection.js';
import { findSession } from '../../history/sessions.js';
import { type Epoch, NO_EPOCH, successor } from '../../store/index.js';
import { toText } from '../../system/bytes.js';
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
  const { store } = call.mount.live;
  if (session === undefined) {
    const all = [...(store.sessions.rules ?? []).filter((rule) => !patterns.includes(rule)), ...patterns];
    checkCount(all);
    store.sessions.setRules(all);
  } else {
    checkCount([...(store.sessions.named(session)?.rules?.flat() ?? []), ...patterns]);
    enterSession(call, session, patterns);
  }
  return unmatched(call, patterns);
}

function unmatched({ mount }: Call, patterns: string[]): string[] {
  return patterns
    .filter((pattern) => matchesNothing(pattern, mount.live.head, patterns.length))
    .map(
      (pattern) =>
        `'${pattern}' matches nothing that is there now; patterns mind case, and follow no symbolic link`,
    );
}

function requireRules(patterns: string[], known: string[], command: string): void {
  const unknown = patterns.find((pattern) => !known.includes(pattern));
  if (unknown !== undefined)
    throw new EpochfsError(
      'INVALID_ARGUMENT',
      `there is no rule '${unknown}'`,
      `\`epochfs ${command} --list\` shows the rules`,
    );
}

function remove({ workspace: { store } }: Call, patterns: string[], id: string | undefined): string[] {
  const session = id === undefined ? undefined : findSession(store, id);
  const lists = session ? (session.rules ?? []) : [store.sessions.rules ?? []];
  requireRules(patterns, lists.flat(), 'protect');
  const left = lists.map((list) => list.filter((rule) => !patterns.includes(rule)));
  if (session)
    store.sessions.setRulesOf(
      session,
      left.filter(({ length }) => length > 0),
    );
  else store.sessions.setRules(left[0]!);
  return [];
}

function exclusions({ workspace: { store } }: Call): Exclusions {
  return { patterns: store.exclusions.all.map(({ pattern }) => pattern) };
}

function requireExcludable(pattern: string): void {
  const isEverything = /^\/?\*+(\/\*+)*$/.test(pattern);
  if (!isEverything && (pattern.startsWith('!') || !namesVcs(pattern))) return;
  throw new EpochfsError(
    'INVALID_ARGUMENT',
    isEverything
      ? 'that would leave nothing with a history'
      : `'${pattern}' is version control's, which a rollback must keep in step with the files`,
    'name build outputs, caches or a database',
  );
}

/** `build`, `build/` and `/build/` stand for each other, unless the rule is there as it was typed. */
function rulesMeantBy(pattern: string, known: string[]): string[] {
  const bare = (text: string): string => text.replace(/^(!?)\/|\/$/g, '$1');
  const alike = known.filter((rule) => bare(rule) === bare(pattern));
  return known.includes(pattern) || alike.length === 0 ? [pattern] : alike;
}

function removeExclusions(call: Call, typed: string[]): void {
  const [{ store }, known] = [call.workspace, exclusions(call).patterns];
  const patterns = typed.flatMap((pattern) => rulesMeantBy(pattern, known));
  requireRules(patterns, known, 'exclude');
  store.exclusions.set(store.exclusions.all.filter(({ pattern }) => !patterns.includes(pattern)));
}

async function trackedWarnings({ mount, reader }: Call, former: Excluded | undefined): Promise<string[]> {
  const excluded = Excluded.of(reader)!;
  const tracked = await trackedFiles(reader.view(await freeze(mount.live, reader)), mount.path);
  const [first, ...others] = tracked.filter(
    (path) => excluded.covers(path, false) && !former?.covers(path, false),
  );
  if (first === undefined) return [];
  const files = `${toText(first)}${others.length > 0 ? ` and ${others.length} more` : ''}`;
  return [
    `git tracks ${files}, which no undo or rollback can restore now; \`epochfs exclude --remove\` takes a rule away`,
  ];
}

/** The open epochs are sealed, so that what was written before a rule is told from what comes after. */
async function exclude(call: Call, params: Params<'exclude'>): Promise<string[]> {
  const [{ store, mounts }, patterns] = [call.workspace, tidied(call, params.patterns)];
  if (params.remove) {
    removeExclusions(call, patterns);
    return [];
  }
  const former = Excluded.of(store);
  const others = store.exclusions.all.filter(({ pattern }) => !patterns.includes(pattern));
  patterns.forEach(requireExcludable);
  checkCount([...others, ...patterns]);
  for (const { live } of mounts) await live.caches.flushMappedPages();
  const now = successor(Math.max(...mounts.map(({ live }) => store.branches.freeze(live.branch))) as Epoch);
  const sinceOf = (pattern: string): Epoch =>
    params.forget ? NO_EPOCH : (store.exclusions.all.find((rule) => rule.pattern === pattern)?.since ?? now);
  store.exclusions.set([...others, ...patterns.map((pattern) => ({ pattern, since: sinceOf(pattern) }))]);
  return [...unmatched(call, patterns), ...(await trackedWarnings(call, former))];
}

export const protecting = {
  rules,
  exclusions,

  exclude: queued(async (call, params) => {
    requirePerson(call, 'change what history is kept');
    const warnings = await exclude(call, params);
    await call.workspace.store.sync();
    return { ...exclusions(call), warnings };
  }),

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
