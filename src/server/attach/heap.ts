import { setFlagsFromString } from 'node:v8';

const FLAG = '--heap-growing-percent';
const WIDE_PERCENT = 250;

/**
 * The keeper has V8 collect early, to keep a server small. A large import has little that stays alive, and would spend
 * a sixth of its time on that. Returns the function that ends the wider growth.
 */
export function widenHeap(): () => void {
  const usual = process.execArgv.find((flag) => flag.startsWith(FLAG)) ?? `${FLAG}=0`;
  setFlagsFromString(`${FLAG}=${WIDE_PERCENT}`);
  return () => setFlagsFromString(usual);
}
