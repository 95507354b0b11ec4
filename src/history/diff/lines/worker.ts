import { serveCalls } from '../../../system/worker.js';
import { type Hunks, hunksOf } from './hunks.js';
import { mergeLines } from './merge.js';
import { originsOf } from './origins.js';
import { similarPairs } from './similarity.js';

type Pair = (Uint8Array | undefined)[];

function hunksOfEach(pairs: Pair[], withBody: boolean): Hunks[] {
  return pairs.map(([before, after]) => hunksOf(before, after, withBody));
}

const functions = { hunksOfEach, mergeLines, originsOf, similarPairs };
export type LineFunctions = typeof functions;

serveCalls(functions);
