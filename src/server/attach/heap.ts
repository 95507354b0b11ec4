import { setFlagsFromString } from 'node:v8';
import { HEAP_GROWTH_FLAG } from '../../home/keeper-link.js';

/**
 * The keeper has V8 collect early, to keep a server small. A large import has little that stays alive, and would spend
 * a sixth of its time on that. Returns the function that ends the wider growth.
 */
export function widenHeap(): () => void {
  setFlagsFromString('--heap-growing-percent=250');
  return () => setFlagsFromString(HEAP_GROWTH_FLAG);
}
