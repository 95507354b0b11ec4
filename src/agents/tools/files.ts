/** The tools for the history of single files. */
import { z } from 'zod';
import { operations } from '../../api/operations/index.js';
import type { Author } from '../../api/results/index.js';
import { clip, fitting, MAIN_BYTES, paged, pageOf, paging } from './bounds.js';
import { pathText } from './shapes.js';
import { argumentsOf, workspaceTool } from './tool.js';

const TEXT_BYTES = 400;

const authorShape = z.object({
  by: z.string().describe('Such as session, person or mount'),
  session: z.string().optional(),
  turn: z.int().optional(),
  prompt: z.string().optional(),
});

function authorRow({ kind, session, turn, prompt }: Author): z.input<typeof authorShape> {
  return {
    by: kind,
    session: session ?? undefined,
    turn: turn ?? undefined,
    prompt: prompt ? clip(prompt, TEXT_BYTES) : undefined,
  };
}

export const blame = workspaceTool({
  name: 'blame',
  title: 'Show who wrote each line',
  description:
    "Gives each line of a file with the session, turn and prompt that wrote it, or says that a person did or that it came with the mount. Writes through a shell count too. Use it before you change lines that may be the user's.",
  effect: 'reads',
  input: { ...argumentsOf('blame'), ...paging },
  output: { lines: z.array(authorShape.extend({ line: z.int(), text: z.string() })), ...paged },
  async run({ path, limit, offset, ...options }, { workspace }) {
    const all = (await workspace.blame(path, options)).lines;
    const rows = all
      .slice(offset, offset + limit)
      .map((one) => ({ line: one.line, text: clip(one.text, TEXT_BYTES), ...authorRow(one) }));
    const lines = fitting(rows, MAIN_BYTES);
    return { lines, ...pageOf(all.length, offset, lines.length) };
  },
});

export const history = workspaceTool({
  name: 'history',
  title: "List a file's versions",
  description:
    'Lists every saved version of a file, newest first, also those that no checkpoint has. A `ref` from it works in `diff`, and in `rollback` with `paths`.',
  effect: 'reads',
  input: { ...argumentsOf('fileLog', 'moments', 'patch'), ...paging },
  output: {
    versions: z.array(
      authorShape.extend({
        ref: z.string(),
        time: z.string(),
        change: z.string(),
        standing: z.string().optional().describe('Set if it was rolled back, or is on another machine'),
      }),
    ),
    ...paged,
  },
  async run({ path, limit, offset }, { workspace }) {
    const all = (await workspace.fileLog(path, { moments: true })).reverse();
    const rows = all.slice(offset, offset + limit).map(({ ref, time, change, author, standing }) => ({
      ref,
      time,
      change: change.kind,
      ...(standing !== 'current' && { standing }),
      ...authorRow(author),
    }));
    const versions = fitting(rows, MAIN_BYTES);
    return { versions, ...pageOf(all.length, offset, versions.length) };
  },
});

export const deleted = workspaceTool({
  name: 'deleted',
  title: 'List what has been deleted',
  description: 'Lists the deleted files and directories that `recover` can bring back, newest first.',
  effect: 'reads',
  input: { ...argumentsOf('deleted'), ...paging },
  output: { deleted: z.array(z.object({ path: z.string(), type: z.string(), time: z.string() })), ...paged },
  async run({ limit, offset, ...options }, { workspace }) {
    const all = (await workspace.deleted(options)).reverse();
    const rows = fitting(
      all.slice(offset, offset + limit).map(({ path, type, time }) => ({ path: pathText(path), type, time })),
      MAIN_BYTES,
    );
    return { deleted: rows, ...pageOf(all.length, offset, rows.length) };
  },
});

export const recover = workspaceTool({
  name: 'recover',
  title: 'Bring back a deleted path',
  description:
    'Brings back the last version of a deleted file or directory, even one that no checkpoint has. It overwrites nothing.',
  effect: operations.recover.effect,
  input: argumentsOf('recover'),
  output: { path: z.string(), files: z.int(), time: z.string().describe('When it was like this') },
  async run({ path }, { workspace }) {
    const result = await workspace.recover(path);
    return { ...result, path: pathText(result.path) };
  },
});
