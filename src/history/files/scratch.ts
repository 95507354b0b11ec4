import type { ByteString } from '../../system/bytes.js';

/** Those of vim, Emacs, JetBrains' editors, GNOME's, Kate and Chromium. */
const SCRATCH =
  /^(?:\..+\.sw[a-px]|4913|.+~|#.+#|\.#.+|.+___jb_(?:tmp|old|bak)___|\.goutputstream-\w+|.+\.(?:kate-swp|crswap))$/s;

/** Whether an editor has such a file only while another is open or being saved. */
export function isEditorScratch(path: ByteString): boolean {
  return SCRATCH.test(path.slice(path.lastIndexOf('/') + 1));
}
