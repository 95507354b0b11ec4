const BYTES = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

/** Fixed width, so that keys sort by number. */
export function hex(value: number): string {
  const [high, low] = [Math.floor(value / 2 ** 32), value >>> 0];
  return (
    BYTES[high]! +
    BYTES[low >>> 24]! +
    BYTES[(low >>> 16) & 255]! +
    BYTES[(low >>> 8) & 255]! +
    BYTES[low & 255]!
  );
}
