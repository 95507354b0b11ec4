/** What the review page needs beyond the other operations. */
import type { FileStat } from './changes.js';

export interface ListedChange extends FileStat {
  /** The directory of version control, or the ignored one, that it lies in. Its lines are then not counted. */
  fold?: string;
}

export interface ChangeListing {
  /** The later state. It differs whenever that does, and a later call can take it as `since`. */
  state: number;
  /** Whether `changes` are all, just the first few, or those at the paths in `touched` and `also`. */
  extent: 'all' | 'first' | 'touched';
  changes: ListedChange[];
  /** What has changed after `since`, and who changed it. */
  touched: { path: string; sessions?: (string | null)[] }[];
}

/** Each is base64, or null if the file does not exist on that side. */
export interface FileSides {
  before: string | null;
  after: string | null;
}
