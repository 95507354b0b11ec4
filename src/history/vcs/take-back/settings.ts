/** Takes back a repository's configuration and hooks, each file whole. */
import { type ByteString, toBuffer } from '../../../system/bytes.js';
import type { GitDirectory } from '../git-directory.js';
import type { Findings } from './findings.js';
import { Moves } from './moves.js';
import type { Place } from './places.js';

const FILES = ['config', 'config.worktree', 'info/exclude', 'info/attributes', 'info/sparse-checkout'];

type Setting = { content: ByteString; mode: number } | null;

function namesIn(git: GitDirectory): ByteString[] {
  return [...FILES, ...(git.node.child('hooks')?.names() ?? []).map((name) => `hooks/${name}`)];
}

/** A link counts as a file that holds its target. */
function settingOf({ node }: GitDirectory, name: ByteString): Setting {
  const [first, second] = name.split('/') as [ByteString, ByteString?];
  const file = second === undefined ? node.child(first) : node.child(first)?.child(second);
  if (!file || file.isDirectory) return null;
  return { content: file.isFile ? file.content().toString('latin1') : file.target(), mode: file.status.mode };
}

export function takeBackSettings(place: Place, findings: Findings): void {
  const moves = new Moves<Setting>(JSON.stringify);
  for (const passage of place.passages) {
    const { before, after } = passage;
    // A repository that the step made has no earlier settings to go back to.
    for (const name of before ? new Set([...namesIn(before), ...namesIn(after)]) : []) {
      const author = passage.authorOf([name]);
      if (author !== 'other')
        moves.add(name, settingOf(before!, name), settingOf(after, name), before, () => author);
    }
  }
  for (const [name, move] of moves.all()) {
    const [live, { before }] = [settingOf(place.live, name), move];
    findings.changed(place.nameOf(name));
    if (moves.same(before, live)) continue;
    if (moves.clashes(move, live)) findings.conflict(place.nameOf(name));
    findings.write(place, [{ path: name, data: before && toBuffer(before.content), mode: before?.mode }]);
  }
}
