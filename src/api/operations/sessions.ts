/** Sessions and their turns. */
import { field } from '../fields.js';
import { type Operation, returns } from '../operation.js';
import type { Change, CheckpointInfo, OpenTurn, RunResult, SessionInfo } from '../results/index.js';
import { hide, notes } from './common.js';

const session = field('session', "the session's id", { required: true });
const pid = field('integer', 'the turn lasts no longer than this process', { min: 1, required: true });

export const sessions = {
  run: {
    summary: 'Run a command in the workspace, between two checkpoints, as one turn of a session',
    effect: 'destroys',
    callers: 'user',
    inClient: true,
    input: {
      session: field('session', 'the session that its writes belong to (default: a new one)'),
      rollbackOnFailure: field('flag', 'take its changes back if it fails'),
      protect: field('words', "keep the session from changing what this matches, in gitignore's syntax", {
        flag: '--protect <pattern>',
      }),
      readOnly: field('flag', 'keep the session from changing anything'),
      enforce: field('ref', "keep the session from changing this handoff's do-not paths"),
      hide: { ...hide, help: 'with a new fork, leave this out of it; repeatable' },
      withoutNamespace: field('flag', "in a fork, leave the origin's path as it is; sudo then works"),
    },
    result: returns<RunResult>(),
  },
  openSession: {
    summary: 'Make a session known, so that the writes of its processes count as its own',
    effect: 'adds',
    callers: 'internal',
    input: { session },
    result: returns<null>(),
  },
  beginTurn: {
    summary: "Take a checkpoint, and open the session's next turn",
    effect: 'adds',
    callers: 'programs',
    input: { session, pid, ...notes },
    result: returns<CheckpointInfo>(),
  },
  resumeTurn: {
    summary: "Open the session's latest turn again and give its start, unless this directory lacks that",
    effect: 'adds',
    callers: 'internal',
    input: { session, pid },
    result: returns<CheckpointInfo | null>(),
  },
  followTranscript: {
    summary: "Cut the session's open turn short when a line of its harness's log says that it has stopped",
    effect: 'adds',
    callers: 'internal',
    input: {
      session,
      file: field('word', 'the log, by its absolute path', { required: true }),
      offset: field('integer', "where the turn's lines begin", { required: true }),
      texts: field('words', 'what such a line holds', { required: true }),
      oneOf: field('words', 'texts of which it also holds at least one'),
    },
    result: returns<null>(),
  },
  endTurn: {
    summary: "Close the session's open turn with a checkpoint",
    effect: 'adds',
    callers: 'programs',
    input: {
      session,
      ...notes,
      cutShort: field('flag', 'the turn was interrupted, or failed'),
      turn: field('integer', 'end no other turn than this', { min: 1, callers: 'internal' }),
      start: field('word', 'nor one whose start has another name than this', { callers: 'internal' }),
      again: field('flag', 'a turn that has ended gets a later end', { callers: 'internal' }),
    },
    result: returns<CheckpointInfo>(),
  },
  yieldTurn: {
    summary: "Close a run's turn if it is still open, and leave its number to the agent that the run started",
    effect: 'adds',
    callers: 'internal',
    input: { session, pid },
    result: returns<CheckpointInfo | null>(),
  },
  markTurn: {
    summary:
      "Take a checkpoint within the session's latest turn, unless nothing has changed since the last one",
    effect: 'adds',
    callers: 'programs',
    input: {
      session,
      ...notes,
      waiting: field('flag', 'the turn waits for subagents: take it in any case, as no stop for undo', {
        callers: 'internal',
      }),
    },
    result: returns<CheckpointInfo | null>(),
  },
  openTurns: {
    summary: 'List the turns that are under way in this directory',
    effect: 'reads',
    callers: 'programs',
    input: {},
    result: returns<OpenTurn[]>(),
  },
  restoredFiles: {
    summary:
      "If files have gone back since the session's latest turn, list all that differs from what it left",
    effect: 'reads',
    callers: 'programs',
    input: { session },
    result: returns<Change[]>(),
  },
  sessions: {
    summary: 'List the sessions that have worked here',
    effect: 'reads',
    input: {},
    result: returns<SessionInfo[]>(),
  },
  chain: {
    summary: "Walk a session's checkpoints back to its start",
    effect: 'reads',
    input: {
      ref: field('ref', 'where to start (default: the latest that has a session)'),
      session: field('session', "start at this session's latest"),
    },
    result: returns<CheckpointInfo[]>(),
  },
} satisfies Record<string, Operation>;
