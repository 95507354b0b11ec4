// A program: writes 50 MiB a second into the directory that it is given, until its standard input closes.
// The rate is fixed so that a faster filesystem is not given more to sync.
import { randomBytes } from 'node:crypto';
import { openSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { MiB } from './sizes.js';

const TICK_MS = 20;
const SLOTS = 64;

const dir = process.argv[2]!;
const block = randomBytes(MiB);
const large = openSync(join(dir, 'large'), 'w');
let ticks = 0;

setInterval(() => {
  const slot = ticks++ % SLOTS;
  writeSync(large, block, 0, MiB, slot * MiB);
  writeFileSync(join(dir, `small-${slot}`), `${ticks}\n`);
  if (ticks === 1) console.log('writing');
}, TICK_MS);

process.stdin.on('end', () => process.exit()).resume();
