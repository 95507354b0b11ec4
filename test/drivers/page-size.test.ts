import { expect, test } from 'vitest';
import { MAX_TRANSFER_BYTES, REPLY_HEADER_BYTES } from '../../src/fuse/kernel/abi.js';
import { negotiate } from '../../src/fuse/kernel/features.js';
import { Reply } from '../../src/fuse/kernel/reply.js';
import { Request } from '../../src/fuse/kernel/request.js';
import { requireAddon } from '../../src/system/addon.js';
import { scratch } from '../support/index.js';

/** In `struct fuse_init_out`. */
const MAX_PAGES_AT = 28;

test.each([4 << 10, 16 << 10, 64 << 10])(
  'with pages of %i bytes, the largest read just fits a reply',
  (size) => {
    const [request, reply] = [new Request(), new Reply(MAX_TRANSFER_BYTES)];
    request.buffer.fill(0);
    negotiate(request, reply, [], size);
    expect(reply.buffer.readUInt16LE(REPLY_HEADER_BYTES + MAX_PAGES_AT) * size).toBe(MAX_TRANSFER_BYTES);
  },
);

test("the addon gives this machine's page size", async () => {
  expect(requireAddon().pageSize()).toBe(Number(await scratch().sh('getconf PAGESIZE')));
});
