/** The store's space and health, and its server. */
import type { Latency } from '../../system/latencies.js';
import type { Offer } from '../cleanup-rule.js';
import { field } from '../fields.js';
import { type Operation, returns } from '../operation.js';
import type {
  DiskUsage,
  ExportResult,
  FsckResult,
  GcResult,
  PurgeResult,
  RestartResult,
} from '../results/index.js';
import { exempt, refOrLive } from './common.js';

export interface Counters {
  filesystem: Latency[];
  control: Latency[];
  indexLagSeconds: number;
  /** Null while they do not follow the mount. */
  originalsLagSeconds: number | null;
}

export const maintenance = {
  gc: {
    summary: 'Pack the history, and free all that nothing can reach',
    effect: 'adds',
    input: {
      exhaustive: field('flag', 'delete the moments, and rewrite every pack that holds even one dead byte'),
    },
    result: returns<GcResult>(),
  },
  du: {
    summary: 'Show which checkpoints and directories hold the space',
    effect: 'reads',
    input: {
      depth: field('integer', 'how many levels of directories to tell apart', {
        min: 0,
        max: 100,
        default: 1,
      }),
    },
    result: returns<DiskUsage>(),
  },
  purge: {
    summary: 'Remove paths from all history and from the live tree, for good',
    effect: 'destroys',
    callers: 'user',
    input: {
      paths: field('paths', 'files or directories', { required: true, min: 1, max: 1000 }),
      preview: field('flag', 'show what would be removed, and remove nothing'),
    },
    result: returns<PurgeResult>(),
  },
  fsck: {
    summary: 'Check the store, and name the files and checkpoints that damage affects',
    effect: 'adds',
    input: {
      deep: field('flag', 'also verify the checksums of all file data'),
      repair: field('flag', 'mend what can be mended; nothing readable is discarded', { callers: 'user' }),
    },
    result: returns<FsckResult>(),
  },
  export: {
    summary: 'Copy a checkpoint to a plain directory or a tar archive; this needs no FUSE',
    effect: 'adds',
    input: {
      ref: refOrLive,
      destination: field(
        'directory',
        'a new or empty directory, a new .tar or .tar.gz file, or - for standard output',
        { required: true, callers: 'user' },
      ),
      force: field('flag', 'replace an archive that exists', { callers: 'user' }),
      archive: field('choice', 'what kind of file the destination is, if it is no directory', {
        choices: ['tar', 'gzip'],
        callers: 'internal',
      }),
    },
    result: returns<ExportResult>(),
  },
  archive: {
    summary: 'Stream a checkpoint as a tar archive, and then say what it holds',
    effect: 'adds',
    callers: 'internal',
    streams: true,
    input: { ref: refOrLive },
    result: returns<Uint8Array | ExportResult>(),
  },
  restart: {
    summary: 'Replace the server; programs see only a pause',
    effect: 'adds',
    input: {
      force: field('flag', 'kill a server that does not answer, and go on even if programs will get errors', {
        callers: 'user',
      }),
      exempt,
    },
    result: returns<RestartResult>(),
  },
  reload: {
    summary: 'Read the settings files again',
    effect: 'adds',
    callers: 'internal',
    input: {},
    result: returns<null>(),
  },
  offerHistory: {
    summary: 'Say what thinning could free, for the disk budget',
    effect: 'adds',
    callers: 'internal',
    input: { collect: field('flag', 'first free what can be freed without deleting a checkpoint') },
    result: returns<Offer[]>(),
  },
  thinHistory: {
    summary: 'Delete what was offered, up to and including one offer',
    effect: 'destroys',
    callers: 'internal',
    input: {
      stage: field('integer', "the offer's stage", { required: true, min: 0 }),
      time: field('integer', "the offer's time", { required: true, min: 0 }),
    },
    result: returns<null>(),
  },
  counters: {
    summary: 'Give what the server has counted, for the metrics',
    effect: 'reads',
    callers: 'internal',
    input: {},
    result: returns<Counters>(),
  },
  ping: {
    summary: 'Give the version of the protocol that the server speaks',
    effect: 'reads',
    callers: 'internal',
    input: {},
    result: returns<number>(),
  },
} satisfies Record<string, Operation>;
