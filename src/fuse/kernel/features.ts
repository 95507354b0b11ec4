import { MAX_TRANSFER_BYTES } from './abi.js';
import type { Reply } from './reply.js';
import type { Request } from './request.js';

/** What we use if the kernel offers it, by its bit in INIT. The driver works without any of them. */
const BITS = {
  async_read: 0,
  big_writes: 5,
  dont_mask: 6,
  readdirplus: 13,
  async_dio: 15,
  no_open: 17,
  parallel_dirops: 18,
  posix_acl: 20,
  max_pages: 22,
  cache_symlinks: 23,
  no_opendir: 24,
  handle_killpriv_v2: 28,
  setxattr_ext: 29,
  init_ext: 30,
  expire_only: 35,
  resend: 39,
} as const;

/** These are not announced in INIT, and are simply tried. */
const TRIED = ['tmpfile', 'statx', 'procmap_query'] as const;

export type Feature = keyof typeof BITS | (typeof TRIED)[number];
export const FEATURES = [...Object.keys(BITS), ...TRIED] as Feature[];
export type Features = Set<Feature>;

const MINOR_VERSION = 40;
const MAX_BACKGROUND = 64;
const CONGESTION_THRESHOLD = 48;

/** Answers INIT, and returns the features agreed on. Those in `disabled` are treated as an older kernel would. */
export function negotiate(
  request: Request,
  reply: Reply,
  disabled: readonly string[],
  pageSize: number,
): Features {
  const extended = request.u32(12) & (1 << BITS.init_ext) && !disabled.includes('init_ext');
  const offered = [request.u32(12), extended ? request.u32(16) : 0];
  const accepted = [0, 0];
  const features: Features = new Set(TRIED.filter((name) => !disabled.includes(name)));
  for (const [name, bit] of Object.entries(BITS) as [Feature, number][]) {
    if (!(offered[bit >> 5]! & (1 << (bit & 31))) || disabled.includes(name)) continue;
    accepted[bit >> 5]! |= 1 << (bit & 31);
    features.add(name);
  }
  reply
    .u32(7)
    .u32(Math.min(request.u32(4), MINOR_VERSION))
    .u32(request.u32(8))
    .u32(accepted[0]!);
  reply.u32(MAX_BACKGROUND | (CONGESTION_THRESHOLD << 16)).u32(MAX_TRANSFER_BYTES);
  const nanosecond = 1;
  // Nothing else keeps a direct read within the buffer of our reply.
  const maxPages = MAX_TRANSFER_BYTES / pageSize;
  reply.u32(nanosecond).u32(maxPages).u32(accepted[1]!).zeros(28);
  return features;
}
