import type { Inode } from '../store/index.js';
import type { ByteString } from '../system/bytes.js';

const TEMPORARY = /^_tmp_\d+_[0-9a-f]{8,}$/;

/**
 * pnpm keeps a store at the top of each filesystem, which here is inside the project. It finds the top by linking an
 * empty temporary file to a temporary name. Where that works nowhere, it uses the store in its home, as before the mount.
 */
export function isPnpmProbe(file: Inode, newName: ByteString): boolean {
  return file.size === 0 && TEMPORARY.test(newName) && TEMPORARY.test(file.links[0]?.[1] ?? '');
}
