import { Database } from '../index/database.js';
import { layouts } from '../index/layout.js';
import { SEGMENT_SPAN } from '../journal/frames.js';
import type { Journal } from '../journal/journal.js';
import { recover } from '../journal/recovery.js';
import { replay } from '../tree/apply.js';
import { State } from '../tree/state.js';
import { faultIn, ifReadable } from './reading.js';

const BATCH_RECORDS = 20_000;

export interface Rebuilt {
  /** Where the journal ends. */
  position: number;
  losses: number;
}

/** Mirrors are in no journal. Without them an unmount keeps outdated originals as if they had bypassed the mount. */
async function copyMirrors(from: Database, to: State, flushIfDue: () => Promise<void>): Promise<void> {
  const mirrors = from.table(layouts.mirrors);
  for await (const keys of mirrors.keys()) {
    for (const key of keys) {
      const mirror = ifReadable(() => mirrors.get(key));
      if (mirror) to.mirrors.put(key, mirror);
    }
    await flushIfDue();
  }
}

/** Makes a new index at `path` by replaying the journal from its start. The journal is only read. */
export async function rebuildIndex(path: string, journal: Journal, old?: Database): Promise<Rebuilt> {
  const database = await Database.open(path, true);
  const flushIfDue = async (): Promise<void> => {
    if (database.dirtyCount > BATCH_RECORDS) await database.flush(Promise.resolve());
  };
  try {
    const state = new State(database, journal);
    await state.load();
    const records = recover(journal, SEGMENT_SPAN);
    let next = records.next();
    for (; !next.done; next = records.next()) {
      replay(state, next.value);
      await flushIfDue();
    }
    if (old) await faultIn('index', () => copyMirrors(old, state, flushIfDue));
    state.cover(next.value);
    await database.flush(Promise.resolve());
    return { position: next.value, losses: state.losses.size };
  } finally {
    await database.close();
  }
}
