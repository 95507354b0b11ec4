import untildify from 'untildify';
import { tolerating } from './errors.js';

/** Expands a `~` that no shell has. A user who has no account on the machine has no `~name`. */
export function expandTilde(path: string): string {
  return path.startsWith('~') ? (tolerating(['ERR_SYSTEM_ERROR'], () => untildify(path)) ?? path) : path;
}
