import type { RemoteInfo } from '../api/results/index.js';
import { count, localTime, plain } from './terminal.js';

export function lagInWords({ behind, behindSince, problem }: RemoteInfo): string {
  const lag =
    behindSince === null
      ? 'up to date'
      : `${count(behind, 'checkpoint')} behind, since ${localTime(behindSince)}`;
  return problem ? `${lag}; ${plain(problem)}` : lag;
}
