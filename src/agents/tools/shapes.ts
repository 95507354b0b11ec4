/** Checkpoints and changes as tools return them. */
import { z } from 'zod';
import type { Change, CheckpointInfo, GitHead, HeadMove } from '../../api/results/index.js';
import { clip, fitting, SIDE_BYTES } from './bounds.js';

const MESSAGE_BYTES = 400;
const PATH_BYTES = 1000;

export const checkpointShape = z.object({
  name: z.string(),
  kind: z.enum(['named', 'automatic', 'safety']),
  created_at: z.string(),
  pinned: z.boolean(),
  message: z.string().optional(),
  session: z.string().optional(),
  turn: z.int().optional(),
});

export const changeShape = z.object({
  kind: z.enum(['added', 'removed', 'modified', 'renamed']),
  path: z.string(),
  from: z.string().optional(),
  type: z.string(),
});

export function checkpointRow(info: CheckpointInfo): z.input<typeof checkpointShape> {
  const { name, kind, createdAt, pinned, message, session, turn } = info;
  return {
    name,
    kind,
    created_at: createdAt,
    pinned,
    message: message ? clip(message, MESSAGE_BYTES) : undefined,
    session: session ?? undefined,
    turn: turn ?? undefined,
  };
}

export function pathText(path: string): string {
  return clip(path, PATH_BYTES);
}

export function somePaths(paths: string[]): string[] {
  return fitting(paths.map(pathText), SIDE_BYTES);
}

export function changeRow({ kind, path, from, type }: Change): z.input<typeof changeShape> {
  return { kind, path: pathText(path), from: from && pathText(from), type };
}

export function headMoveText(move: HeadMove | null): string | undefined {
  const name = (head: GitHead | null): string => head?.commit?.slice(0, 12) ?? 'no commit';
  return move ? `from ${name(move.from)} to ${name(move.to)}` : undefined;
}
