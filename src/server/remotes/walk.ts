/** How many directories a walk asks the remote's thread for before it needs them. */
const LISTINGS_AHEAD = 8;

/**
 * Visits a remote's tree from the top down. `visit` returns the directories in the one that it gets. `list` is called
 * beforehand, perhaps several times, for those that come next. If that fails, it is for `visit` to say so.
 */
export async function walkDown<Directory>(
  root: Directory,
  list: (directory: Directory) => Promise<unknown>,
  visit: (directory: Directory) => Promise<Directory[]>,
): Promise<void> {
  for (const pending = [root]; pending.length > 0;) {
    for (const next of pending.slice(-LISTINGS_AHEAD).reverse()) list(next).catch(() => {});
    for (const below of (await visit(pending.pop()!)).toReversed()) pending.push(below);
  }
}
