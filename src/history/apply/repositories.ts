/** Decides which of version control's directories go back. */
import { isDirectory } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';
import type { Draft, Outcome } from './draft.js';
import { type ModeChange, modeChangeOf } from './git-modes.js';
import type { Track } from './tracks.js';

/**
 * What happens to version control's directories. Under each rule, one that is missing comes back.
 * - `merge`: but no worktree's record does, since it names the fork's paths.
 * - `stays`: nothing else.
 * - `turn`: one that was removed and made again goes back whole, unless others have used the new one.
 * - `whole`: all go back whole, unless others have used any.
 */
export type VcsRule = 'merge' | 'stays' | 'turn' | 'whole';

export interface Repositories {
  /** The version control directories that the changes were made in, and that do not go back. */
  repositories: ByteString[];
  /** Those that were to go back whole, and stay because others have used them. */
  usedRepositories: ByteString[];
  /** The modes that were changed in the git repositories that do not go back. */
  gitModes: ModeChange[];
}

/** Whether the directory at a repository's root was removed, and another made there. */
function isRemade({ runs }: Draft, { track, path, live }: Outcome, root: ByteString): boolean {
  const [{ before }, { after }] = [runs.get(track)![0]!, runs.get(track)!.at(-1)!];
  return path === root && !!live && isDirectory(live.inode) && !!before && before.ino !== after?.ino;
}

/** Whether it is a repository, or a record in one, that is gone and may come back. */
function isMissing(draft: Draft, { live, path, class: found }: Outcome, rule: VcsRule): boolean {
  if (live || found.kind !== 'vcs') return false;
  const isTop = path === found.root || (path === found.record && rule !== 'merge');
  return isTop && draft.live.resolve(path) === undefined;
}

/** `known` has the earlier answers. The last places of directories that went at different times can form a cycle. */
function isInMissing(draft: Draft, track: Track, rule: VcsRule, known: Map<Track, boolean>): boolean {
  const passed = new Set<Track>();
  let answer: boolean | undefined;
  for (let at = track; answer === undefined && at.last && !passed.has(at); at = at.last.parent) {
    const outcome = draft.outcomes.get(at);
    answer = outcome && isMissing(draft, outcome, rule) ? true : known.get(at);
    passed.add(at);
  }
  for (const one of passed) known.set(one, answer ?? false);
  return answer ?? false;
}

async function usedAmong(draft: Draft, roots: Set<ByteString>): Promise<Set<ByteString>> {
  const used = new Set<ByteString>();
  for (const track of roots.size > 0 ? draft.tracks.changed : []) {
    // Git rewrites its index whenever it looks at the files.
    if (isDirectory(track.last.inode) || track.last.link[1] === 'index') continue;
    const found = draft.classes.classify(draft.pathOf(track), false);
    const counts = found.kind === 'vcs' && !found.isLock && roots.has(found.root);
    if (counts && (await draft.isUsedByOthers(track))) used.add(found.root);
    await breathe();
  }
  return used;
}

/** Sets what is wanted of each file in them. */
export async function decideRepositories(draft: Draft, rule: VcsRule): Promise<Repositories> {
  const own = [...draft.outcomes.values()].flatMap((outcome) =>
    outcome.class.kind === 'vcs' ? { outcome, ...outcome.class } : [],
  );
  const candidates = own.filter(
    ({ outcome, root }) => rule === 'whole' || (rule === 'turn' && isRemade(draft, outcome, root)),
  );
  const whole = new Set(candidates.map(({ root }) => root));
  const used = await usedAmong(draft, whole);
  const goesWhole = (root: ByteString): boolean =>
    whole.has(root) && (rule === 'whole' ? used.size === 0 : !used.has(root));
  const [staying, back] = [new Set<ByteString>(), new Set<ByteString>()];
  const [inMissing, gitModes] = [new Map<Track, boolean>(), [] as ModeChange[]];
  for (const { outcome, root } of own.filter(({ isLock }) => !isLock)) {
    const goesBack = goesWhole(root) || isInMissing(draft, outcome.track, rule, inMissing);
    if (goesBack) outcome.wanted = draft.runs.get(outcome.track)![0]!.before;
    else gitModes.push(...modeChangeOf(draft, outcome, root));
    if (!goesBack) staying.add(root);
    else if (outcome.path === root) back.add(root);
  }
  return {
    repositories: [...staying].filter((root) => !back.has(root) && draft.live.resolve(root) !== undefined),
    usedRepositories: [...whole].filter((root) => !goesWhole(root)),
    gitModes,
  };
}
