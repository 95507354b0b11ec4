/** POSIX ACLs in their xattr form. The kernel validates and enforces them; we keep them and the mode in agreement. */
export const ACCESS_ACL = 'system.posix_acl_access';
export const DEFAULT_ACL = 'system.posix_acl_default';

const Tag = { owner: 0x01, group: 0x04, mask: 0x10, other: 0x20 } as const;
const HEADER_BYTES = 4;
const ENTRY_BYTES = 8;

/** The offsets of the permission bytes that mirror the mode's owner, group and other bits. */
function modeFields(acl: Uint8Array): number[] {
  const offsets = new Map<number, number>();
  for (let at = HEADER_BYTES; at + ENTRY_BYTES <= acl.length; at += ENTRY_BYTES)
    offsets.set(acl[at]!, at + 2);
  const fields = [
    offsets.get(Tag.owner),
    offsets.get(Tag.mask) ?? offsets.get(Tag.group),
    offsets.get(Tag.other),
  ];
  return fields.filter((offset) => offset !== undefined);
}

export function isValidAcl(acl: Uint8Array): boolean {
  return modeFields(acl).length === 3;
}

/** Whether the ACL says more than a mode can. */
export function isExtended(acl: Uint8Array): boolean {
  return acl.length > HEADER_BYTES + 3 * ENTRY_BYTES;
}

export function permissionsOf(acl: Uint8Array): number {
  return modeFields(acl).reduce((mode, offset) => (mode << 3) | (acl[offset]! & 7), 0);
}

export function withPermissions(acl: Uint8Array, mode: number): Uint8Array {
  const changed = new Uint8Array(acl);
  modeFields(acl).forEach((offset, i) => (changed[offset] = (mode >> (6 - 3 * i)) & 7));
  return changed;
}
