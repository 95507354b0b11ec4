/** English and Chinese group digits alike. */
export function count(n: number): string {
  return n.toLocaleString('en');
}
