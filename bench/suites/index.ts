import type { Suite } from '../bench.js';
import { build } from './build.js';
import { callers } from './callers.js';
import { cli } from './cli.js';
import { drift } from './drift.js';
import { fork } from './fork.js';
import { history } from './history.js';
import { idle } from './idle.js';
import { io } from './io.js';
import { lateMerge } from './late-merge.js';
import { latency } from './latency.js';
import { manifests } from './manifests.js';
import { million } from './million.js';
import { moments } from './moments.js';
import { mount } from './mount.js';
import { patterns } from './patterns.js';
import { pause } from './pause.js';
import { remote } from './remote.js';
import { rules } from './rules.js';
import { scale } from './scale.js';
import { space } from './space.js';
import { stream } from './stream.js';
import { undo } from './undo.js';
import { writer } from './writer.js';

/** In the order in which they run. A new suite is a file in this folder and an entry here. */
export const SUITES: Suite[] = [
  latency,
  undo,
  fork,
  drift,
  io,
  callers,
  rules,
  build,
  stream,
  writer,
  cli,
  history,
  moments,
  mount,
  manifests,
  remote,
  patterns,
  pause,
  scale,
  lateMerge,
  idle,
  space,
  million,
];
