/** What `list` and `diff` print. */
import type { Change, ListedCheckpoint } from '../api/results/index.js';
import type { Row } from '../cli/across-workspaces.js';
import { LIVE_ID } from '../cli/json.js';
import { brief, localTime, plain, table } from '../cli/terminal.js';
import { isSnapshot } from './scope.js';

const MARKERS = { added: '+', removed: '-', modified: 'M', renamed: 'R' };

/** One workspace's tree of checkpoints, given oldest first, with the safety ones cut out. */
function family(all: ListedCheckpoint[]): Map<string, { parent_id: string | null; child_ids: string[] }> {
  const nearest = new Map<string | null, string | null>();
  const links: ReturnType<typeof family> = new Map();
  for (const checkpoint of all) {
    const [{ name }, parent] = [checkpoint, nearest.get(checkpoint.parent) ?? null];
    nearest.set(name, isSnapshot(checkpoint) ? name : parent);
    if (!isSnapshot(checkpoint)) continue;
    links.set(name, { parent_id: parent, child_ids: [] });
    if (parent !== null) links.get(parent)!.child_ids.push(name);
  }
  const head = nearest.get(all.find(({ current }) => current)?.name ?? null);
  if (head) links.get(head)!.child_ids.push(LIVE_ID);
  return links;
}

export function listShape(rows: Row[]): object[] {
  const families = new Map(
    [...new Set(rows.map(({ workspace }) => workspace))].map((workspace) => [
      workspace,
      family(rows.filter((row) => row.workspace === workspace).map(({ checkpoint }) => checkpoint)),
    ]),
  );
  return rows
    .filter(({ checkpoint }) => isSnapshot(checkpoint))
    .map(({ workspace, checkpoint: { name, message, metadata, pinned, createdAt } }) => ({
      id: name,
      workspace: workspace.path,
      meta: {
        message,
        metadata,
        pinned,
        created_at: createdAt,
        missing: false,
        ...families.get(workspace)!.get(name),
      },
    }));
}

export async function listLines(rows: Row[]): Promise<string[]> {
  const cells = rows
    .filter(({ checkpoint }) => isSnapshot(checkpoint))
    .map(({ workspace, checkpoint: { name, createdAt, message } }) => [
      plain(workspace.path),
      plain(name),
      localTime(createdAt),
      brief(message ?? '-'),
    ]);
  if (cells.length === 0) return ['No snapshots found.'];
  const hours = -new Date().getTimezoneOffset() / 60;
  const heading = ['WORKSPACE', 'SNAPSHOT', `CREATED (UTC${hours < 0 ? '' : '+'}${hours})`, 'MESSAGE'];
  return [...(await table(heading, cells)), '', `Total: ${cells.length} snapshot(s)`];
}

function diffLine({ kind, path, from, type }: Change): string {
  const detail = from === undefined ? type : `${from} → ${path}`;
  return plain(`${MARKERS[kind]}  ${path}${detail === 'file' ? '' : ` (${detail})`}`);
}

export function diffLines(changes: Change[]): string[] {
  if (changes.length === 0) return ['No differences found.'];
  return [...changes.map(diffLine), '', `${changes.length} change(s)`];
}
