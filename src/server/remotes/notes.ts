/** What two trees do not show of the way between them: which inodes moved, and who wrote. */
import { differs } from '../../history/apply/settle.js';
import { sideOf } from '../../history/diff/diff.js';
import { Writers } from '../../history/diff/writers.js';
import { type Excluded, lacksHistory } from '../../history/exclusions/excluded.js';
import type { Notes } from '../../remote/index.js';
import type { Epoch, Reader, SessionNumber } from '../../store/index.js';
import type { ByteString } from '../../system/bytes.js';
import { breathe } from '../../system/tasks.js';

export const NO_NOTES: Notes = { moves: [], writers: [] };

export async function notesOn(
  reader: Reader,
  parent: Epoch,
  epoch: Epoch,
  excluded: Excluded | undefined,
): Promise<Notes> {
  const [before, after, moves] = [reader.view(parent), reader.view(epoch), [] as Notes['moves']];
  const [writers, byPath] = [
    await Writers.between(reader, parent, epoch),
    new Map<ByteString, SessionNumber[]>(),
  ];
  for (const ino of await reader.changedBetween(parent, epoch)) {
    await breathe();
    if (!differs(before.find(ino), after.find(ino))) continue;
    const [old, now] = [before, after].map((view) =>
      (view.find(ino)?.links ?? [])
        .map((link) => sideOf(view, ino, link))
        .filter(({ path, inode }) => !lacksHistory(excluded, path, inode)),
    );
    if (old!.length === 1 && now!.length === 1 && String(old![0]!.link) !== String(now![0]!.link))
      moves.push([old![0]!.path, now![0]!.path]);
    for (const side of reader.sessions.count > 0 ? [...old!, ...now!] : [])
      byPath.set(side.path, [
        ...(byPath.get(side.path) ?? []),
        ...writers.of({ after: side, contentDiffers: true }),
      ]);
  }
  const groups = new Map<string, Notes['writers'][number]>();
  for (const [path, numbers] of byPath) {
    const ids = [...new Set(numbers)].sort().map((number) => reader.sessions.numbered(number)?.id ?? null);
    if (ids.some(Boolean) && !groups.get(JSON.stringify(ids))?.[1].push(path))
      groups.set(JSON.stringify(ids), [ids, [path]]);
  }
  return { moves, writers: [...groups.values()] };
}
