/** Handoffs. The client runs their commands, since the server must never start one. */
import { field } from '../fields.js';
import { type Operation, returns } from '../operation.js';
import type {
  BegunHandoff,
  HandoffRecord,
  Integrity,
  ReplayResult,
  RestoreResult,
  ResumeResult,
  SavedHandoff,
  SortedChange,
  Verification,
} from '../results/index.js';
import { ref as checkpoint, refOrLive } from './common.js';

const ref = field('ref', "a handoff's label or name, a unique prefix of the name, or latest", {
  default: 'latest',
});

const lineage = {
  label: field('word', 'a name for it; it may repeat, and then means the newest', { maxBytes: 200 }),
  parent: field('ref', 'the handoff that it continues (default: the last on this line)', { callers: 'user' }),
  session: field('session', 'the session that it belongs to', { callers: 'user' }),
};

const claims = {
  agent: field('word', 'who did the work'),
  goal: field('word', 'what the work is for', { maxBytes: 256 << 10 }),
  status: field('word', 'how far it has come (default: in_progress)'),
  completed: field('words', 'what is done'),
  decisions: field('words', 'choices and their reasons', { flag: '--decision <text>' }),
  constraints: field('words', 'what must hold', { flag: '--constraint <text>' }),
  blockers: field('words', 'what is in the way', { flag: '--blocker <text>' }),
  nextSteps: field('words', 'what to do next', { flag: '--next <text>' }),
  doNot: field('words', 'paths or patterns to leave alone, or advice in words', { flag: '--do-not <path>' }),
};

const deep = field('flag', 'read every saved byte again, even if no file of the store has changed');
const record = field('json', 'it is stored as JSON text', { required: true, maxBytes: 3 << 20 });

export const handoffs = {
  save: {
    summary: 'Take a checkpoint with a handoff for the next agent',
    effect: 'destroys',
    inClient: true,
    input: {
      ...lineage,
      ...claims,
      tests: field('words', 'shell commands to run on the saved files, in a throwaway fork, and record', {
        flag: '--test <command>',
      }),
      timeoutSeconds: field('seconds', 'for each test (default: 600)', { flag: '--timeout <seconds>' }),
      semantic: field('word', 'read claims and tests from this JSON file; - is standard input', {
        callers: 'user',
        flag: '--semantic <file>',
      }),
    },
    result: returns<SavedHandoff>(),
  },
  verify: {
    summary: 'Check that a handoff is intact, and what has drifted since',
    effect: 'reads',
    inClient: true,
    input: { ref, deep },
    result: returns<Verification>(),
  },
  resume: {
    summary: 'Verify a handoff, and write it as Markdown for the next agent',
    effect: 'reads',
    inClient: true,
    input: {
      ref: { ...ref, flag: '--checkpoint <ref>' },
      target: field('choice', 'who will read it (default: plain)', {
        choices: ['claude', 'codex', 'glm', 'plain'],
      }),
      enforce: field('flag', "from now on, keep the caller's session from changing the do-not paths"),
    },
    result: returns<ResumeResult>(),
  },
  replay: {
    summary: "Run a handoff's test commands again, and compare the results",
    effect: 'destroys',
    callers: 'user',
    inClient: true,
    input: {
      ref,
      atCheckpoint: field('flag', 'run them on the saved files, not the present ones'),
      timeoutSeconds: field('seconds', 'for each command (default: as recorded)', {
        flag: '--timeout <seconds>',
      }),
    },
    result: returns<ReplayResult>(),
  },
  restore: {
    summary: "Open a handoff's files in a new directory, or roll back to them",
    effect: 'destroys',
    callers: 'user',
    inClient: true,
    input: {
      ref: field('ref', ref.help, { required: true }),
      path: field('directory', 'a new or empty directory (default: beside the workspace)'),
      inPlace: field('flag', 'roll the workspace back instead'),
      force: field('flag', 'in place, go on even if a process has locked a file that changes'),
    },
    result: returns<RestoreResult>(),
  },
  beginHandoff: {
    summary: "Take a handoff's checkpoint",
    effect: 'adds',
    callers: 'internal',
    input: lineage,
    result: returns<BegunHandoff>(),
  },
  finishHandoff: {
    summary: 'Give that checkpoint its handoff',
    effect: 'adds',
    callers: 'internal',
    input: { name: checkpoint, label: lineage.label, observed: record, reported: record },
    result: returns<HandoffRecord>(),
  },
  handoff: {
    summary: 'Give a handoff as it is stored',
    effect: 'reads',
    callers: 'internal',
    input: { ref, asCheckpoint: field('flag', 'the REF means what it means to other operations') },
    result: returns<HandoffRecord>(),
  },
  integrity: {
    summary: 'Check a handoff and its files against its digest',
    effect: 'reads',
    callers: 'internal',
    input: { name: checkpoint, deep },
    result: returns<Integrity>(),
  },
  drift: {
    summary: 'List what differs between two states, and what of it git ignores',
    effect: 'reads',
    callers: 'internal',
    input: { from: refOrLive, to: refOrLive },
    result: returns<SortedChange[]>(),
  },
  throwaway: {
    summary: 'Mount a fork that goes when this connection does, and give its branch',
    effect: 'adds',
    callers: 'internal',
    input: { path: field('directory', 'a new directory', { required: true }), from: refOrLive },
    result: returns<number>(),
  },
} satisfies Record<string, Operation>;
