/** The tools that pass work on to another agent, and take it over. */
import { z } from 'zod';
import { operations } from '../../api/operations/index.js';
import type { Verification } from '../../api/results/index.js';
import { clip, fitting, MAIN_BYTES, SIDE_BYTES } from './bounds.js';
import { changeRow, changeShape, somePaths } from './shapes.js';
import { argumentsOf, ownSession, workspaceTool } from './tool.js';

const LINE_BYTES = 400;

const testShape = z.object({ command: z.string(), exit_code: z.int().nullable() });
const verdictShape = z.object({
  name: z.string(),
  verdict: z.enum(['clean', 'drift', 'unknown', 'failed']).describe('`drift`: the files have changed since'),
  problem: z.string().nullable(),
  confidence: z.number().describe('From 0 to 100'),
});

function testRows(tests: { command: string; exitCode: number | null }[]): z.input<typeof testShape>[] {
  const rows = tests.map(({ command, exitCode }) => ({
    command: clip(command, LINE_BYTES),
    exit_code: exitCode,
  }));
  return fitting(rows, SIDE_BYTES);
}

function someLines(texts: string[]): string[] {
  return fitting(
    texts.map((text) => clip(text, LINE_BYTES)),
    SIDE_BYTES,
  );
}

function verdictRow({ name, verdict, problem, confidence }: Verification): z.input<typeof verdictShape> {
  return { name, verdict, problem: problem && clip(problem, SIDE_BYTES), confidence };
}

export const save = workspaceTool({
  name: 'save',
  title: 'Save a handoff',
  description:
    'Takes a checkpoint with a handoff for the next agent. What you say is stored as your claim; the files, the git state and the results of `tests` are stored as observed.',
  effect: operations.save.effect,
  runsCommands: true,
  input: argumentsOf('save'),
  output: { name: z.string(), tests: z.array(testShape), warnings: z.array(z.string()) },
  async run(options, scope) {
    const session = await ownSession(scope);
    const { name, observed, warnings } = await scope.workspace.save({
      ...options,
      session,
      signal: scope.signal,
    });
    return { name, tests: testRows(observed.tests), warnings: someLines(warnings) };
  },
});

export const verify = workspaceTool({
  name: 'verify',
  title: 'Verify a handoff',
  description: 'Says whether a handoff is intact, and what has changed since it was saved. It runs no test.',
  effect: 'reads',
  input: argumentsOf('verify'),
  output: {
    ...verdictShape.shape,
    deductions: z.array(z.string()).describe('Why the confidence is below 100'),
    changes: z.array(changeShape).describe('It may be only the first of `changed`'),
    changed: z.int(),
    forbidden: z.array(z.string()).describe('Changed paths that the handoff said to leave alone'),
    head_moved: z.boolean(),
    tests: z.array(testShape).describe('As recorded. They are stale unless the verdict is `clean`.'),
  },
  async run({ ref, ...options }, { workspace }) {
    const verification = await workspace.verify(ref, options);
    const { changes = [], forbidden = [], head } = verification.drift ?? {};
    return {
      ...verdictRow(verification),
      deductions: someLines(verification.confidenceBreakdown.map(({ reason }) => reason)),
      changes: fitting(changes.map(changeRow), MAIN_BYTES),
      changed: changes.length,
      forbidden: somePaths(forbidden.flatMap(({ paths }) => paths)),
      head_moved: head?.moved ?? false,
      tests: testRows(verification.tests),
    };
  },
});

export const resume = workspaceTool({
  name: 'resume',
  title: 'Resume from a handoff',
  description:
    'Verifies a handoff and gives it as a briefing, with what was observed apart from what was only claimed. It changes no file.',
  effect: 'reads',
  input: argumentsOf('resume'),
  output: {
    ...verdictShape.shape,
    markdown: z.string().describe('If it was cut, `epochfs resume` prints all'),
  },
  async run({ ref, ...options }, { workspace }) {
    const { markdown, verification } = await workspace.resume(ref, options);
    return { ...verdictRow(verification), markdown: clip(markdown, MAIN_BYTES) };
  },
});
