/** The tools that only read. */
import { posix } from 'node:path';
import { z } from 'zod';
import type { FileStat } from '../../api/results/index.js';
import { codeOf } from '../../system/errors.js';
import { clip, fitting, MAIN_BYTES, paged, pageOf, paging, SIDE_BYTES, sizeOf } from './bounds.js';
import { changeRow, changeShape, checkpointRow, checkpointShape, pathText, somePaths } from './shapes.js';
import { argumentsOf, ownSession, workspaceTool } from './tool.js';

const fileShape = changeShape.extend({
  content: z.string().describe('Such as text or binary'),
  added: z.int(),
  removed: z.int(),
  ignored: z
    .boolean()
    .optional()
    .describe('Git ignores it, so it has a patch only with `all` or if `paths` names it'),
  patch: z.string().optional(),
  patch_truncated: z.boolean().optional(),
});
type FileRow = z.input<typeof fileShape>;

export const list = workspaceTool({
  name: 'list',
  title: 'List checkpoints',
  description:
    "Lists checkpoints, newest first. A turn's checkpoints carry the start of its prompt: `before-turn-N-…` holds the files from before that prompt, and `after-turn-N-…` what it led to.",
  effect: 'reads',
  input: {
    ...argumentsOf('list'),
    kind: checkpointShape.shape.kind.optional(),
    ...paging,
  },
  output: { checkpoints: z.array(checkpointShape), ...paged },
  async run({ kind, limit, offset, ...options }, { workspace }) {
    const all = (await workspace.list(options)).filter((one) => one.kind === (kind ?? one.kind)).reverse();
    const checkpoints = fitting(all.slice(offset, offset + limit).map(checkpointRow), MAIN_BYTES);
    return { checkpoints, ...pageOf(all.length, offset, checkpoints.length) };
  },
});

function fileRow(file: FileStat): FileRow {
  return {
    ...changeRow(file),
    content: file.content,
    added: file.added,
    removed: file.removed,
    ignored: file.ignored || undefined,
  };
}

/** A file may be removed again between its listing and its patch. */
function unlessGone(error: unknown): string {
  if (codeOf(error) === 'PATH_NOT_FOUND') return '';
  throw error;
}

/** One file at a time, so that no more is compared than the page can hold. */
async function rowsWithPatches(
  files: FileStat[],
  isWanted: (path: string) => boolean,
  patchOf: (paths: string[]) => Promise<Buffer>,
): Promise<FileRow[]> {
  const rows: FileRow[] = [];
  for (const file of files) {
    if (sizeOf(rows) > MAIN_BYTES) break;
    const row = fileRow(file);
    rows.push(row);
    if (!['text', 'non-utf8', 'symlink'].includes(file.content) || file.pathBytes || file.fromBytes) continue;
    const paths = [file.path, file.from ?? file.path];
    if (file.ignored && !paths.every(isWanted)) continue;
    const whole = (await patchOf(paths).catch(unlessGone)).toString();
    row.patch = clip(whole, MAIN_BYTES - sizeOf(row));
    if (row.patch !== whole) row.patch_truncated = true;
  }
  return rows;
}

export const diff = workspaceTool({
  name: 'diff',
  title: 'Show changes',
  description:
    'Shows which files changed from one checkpoint to another, or to the files as they are now, with line counts and, on request, patches. `.git` and git-ignored directories are only counted, unless `all` is set.',
  effect: 'reads',
  input: {
    ...argumentsOf('diffStat'),
    from: z
      .string()
      .min(1)
      .optional()
      .describe("A checkpoint. The default is `latest`, or with `session` that session's start."),
    patch: z.boolean().default(false).describe('Add the unified diff of each text file'),
    ...paging,
  },
  output: {
    files: z.array(fileShape),
    folded: z.array(z.object({ path: z.string(), changes: z.int() })),
    added: z.int(),
    removed: z.int(),
    ...paged,
  },
  async run(
    { session, from = session ? undefined : 'latest', to, patch, limit, offset, ...options },
    { workspace },
  ) {
    const stat = await workspace.diffStat(from, to, { session, ...options });
    const page = stat.files.slice(offset, offset + limit);
    const absolute = (path: string): string => posix.resolve(workspace.path, path);
    const named = new Set(options.paths?.map(absolute));
    const isWanted = (path: string): boolean => options.all === true || named.has(absolute(path));
    const rows = patch
      ? await rowsWithPatches(page, isWanted, (only) => workspace.patch(from, to, { session, paths: only }))
      : page.map(fileRow);
    const files = fitting(rows, MAIN_BYTES);
    const folded = stat.folded.map(({ path, changes }) => ({ path: pathText(path), changes }));
    return {
      ...stat,
      files,
      folded: fitting(folded, SIDE_BYTES),
      ...pageOf(stat.files.length, offset, files.length),
    };
  },
});

export const status = workspaceTool({
  name: 'status',
  title: 'Show the state of the workspace',
  description:
    'Says whether the workspace is protected, which checkpoint it follows, and which session is yours.',
  effect: 'reads',
  input: {},
  output: {
    id: z.string(),
    path: z.string(),
    state: z.string().describe('Only a workspace that is `mounted` is protected'),
    current: z.string().nullable().describe('The checkpoint that the files follow'),
    unsaved: z.boolean().describe('Whether they have changed since'),
    session: z.string().optional().describe('Yours, if hooks take a checkpoint around each of your turns'),
    checkpoint_count: z.int(),
    store_bytes: z.number(),
    forks: z.array(z.string()),
    problem: z.string().nullable(),
  },
  async run(_, scope) {
    const found = await scope.workspace.status();
    return {
      ...found,
      session: found.state === 'mounted' ? await ownSession(scope) : undefined,
      checkpoint_count: found.checkpointCount,
      store_bytes: found.storeBytes,
      forks: somePaths(found.forks.map(({ path }) => path)),
      problem: found.problem && clip(found.problem, SIDE_BYTES),
    };
  },
});
