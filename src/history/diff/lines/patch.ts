/** A patch that `git apply` accepts. What git cannot express is named on a line that starts with `#`, which it skips. */
import { type Inode, isDirectory, isSymlink, typeOf } from '../../../store/index.js';
import { type ByteString, isAtOrBelow } from '../../../system/bytes.js';
import { breathe } from '../../../system/tasks.js';
import { isRename, type PathChange, pathOf, sidesOf } from '../diff.js';
import type { Paths } from '../scope.js';
import type { SideClasses } from '../side-classes.js';
import { linesOf } from './compare.js';

const ESCAPES: Record<string, string> = { '"': '\\"', '\\': '\\\\', '\n': '\\n', '\t': '\\t' };

function quoted(path: ByteString): string {
  const escaped = path.replace(
    /[^ -~]|["\\]/g,
    (byte) => ESCAPES[byte] ?? `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`,
  );
  return escaped === path ? path : `"${escaped}"`;
}

function gitMode(inode: Inode): string {
  return isSymlink(inode) ? '120000' : inode.mode & 0o100 ? '100755' : '100644';
}

function extendedHeader(change: PathChange): string[] {
  const { before, after } = change;
  if (!before) return [`new file mode ${gitMode(after!.inode)}`];
  if (!after) return [`deleted file mode ${gitMode(before.inode)}`];
  const [oldMode, newMode] = [gitMode(before.inode), gitMode(after.inode)];
  return [
    ...(oldMode === newMode ? [] : [`old mode ${oldMode}`, `new mode ${newMode}`]),
    ...(isRename(change) ? [`rename from ${quoted(before.path)}`, `rename to ${quoted(after.path)}`] : []),
  ];
}

function note(change: PathChange, what: string): string {
  const verb = !change.before ? 'added' : !change.after ? 'removed' : 'changed';
  return `# ${what} ${verb}, and not in this patch: ${quoted(pathOf(change) || '.')}\n`;
}

async function patchOf(change: PathChange): Promise<ByteString> {
  const { before, after } = change;
  const { content, body, ids } = await linesOf(change, true);
  if (['directory', 'special', 'oversized', 'damaged'].includes(content))
    return note(change, content === 'directory' ? content : `${content} file`);
  const header = extendedHeader(change);
  if (header.length === 0 && body === '') return note(change, 'attributes');
  const [a, b] = [quoted(`a/${(before ?? after)!.path}`), quoted(`b/${pathOf(change)}`)];
  const sameMode = before && after && gitMode(before.inode) === gitMode(after.inode);
  if (ids) header.push(`index ${ids}${sameMode ? ` ${gitMode(after.inode)}` : ''}`);
  // A tab ends a name that has a space in it.
  const label = (name: string): string => (name.includes(' ') && !name.startsWith('"') ? `${name}\t` : name);
  if (body.startsWith('@@'))
    header.push(`--- ${before ? label(a) : '/dev/null'}`, `+++ ${after ? label(b) : '/dev/null'}`);
  return `diff --git ${a} ${b}\n${header.join('\n')}\n${body}`;
}

/** A directory with something in it comes and goes with that. */
function isImplied(change: PathChange): boolean {
  const [side, other] = sidesOf(change);
  return !other && isDirectory(side!.inode) && side!.inode.size > 0;
}

/** A rename carries no mode, and without one git does not see that a link has made way for a directory. */
function takesTwoPatches(change: PathChange): boolean {
  const { before, after } = change;
  if (!before || !after) return false;
  return typeOf(before.inode) !== typeOf(after.inode) || (isSymlink(before.inode) && isRename(change));
}

/** A rename between classes is a removal and an addition, so that each end is treated as its own class is. */
function splitByClass(change: PathChange, classes: SideClasses): PathChange[] {
  const { before, after } = change;
  if (!isRename(change) || classes.of(before!).kind === classes.of(after!).kind) return [change];
  return [
    { before, contentDiffers: true },
    { after, contentDiffers: true },
  ];
}

async function pieceOf(change: PathChange): Promise<ByteString> {
  const { before, after } = change;
  if (!takesTwoPatches(change)) return patchOf(change);
  return (await patchOf({ before, contentDiffers: true })) + (await patchOf({ after, contentDiffers: true }));
}

/** The ignored file or directory that keeps a change out of the patch. A directory above it does not name it. */
function hiddenBy(change: PathChange, classes: SideClasses, named: Paths): ByteString | undefined {
  const covers = (path: ByteString): boolean => sidesOf(change).some((side) => isAtOrBelow(path, side.path));
  const isNamed = (root: ByteString): boolean =>
    named?.some((path) => isAtOrBelow(root, path) && covers(path)) ?? true;
  return classes.ignoredRoots(change).findLast((root) => !isNamed(root));
}

/** A move takes a secret along, either way. So its source's end stays out of the patch, unless one of the two paths is named. */
function secretMove(change: PathChange, classes: SideClasses, named: Paths): string | undefined {
  if (!named) return undefined;
  const origin = classes.ignoredOrigin(change);
  const [ignored, source] = origin
    ? [origin, change.after]
    : [classes.ignoredDestination(change), change.before];
  if (!ignored || named.includes(source!.path)) return undefined;
  return hiddenBy({ before: ignored, contentDiffers: true }, classes, named) === undefined
    ? undefined
    : `file ${origin ? 'from' : 'that is now'} the ignored ${quoted(ignored.path)}`;
}

/**
 * The patch for the changes of an expanded difference, in pieces. Version control's own files are left out.
 * Ignored files often hold secrets, so only those in `named` are shown, or all if that is null.
 */
export async function* patchPieces(
  changes: PathChange[],
  classes: SideClasses,
  named: Paths,
): AsyncGenerator<ByteString> {
  const noted = new Set<ByteString>();
  for (const whole of changes) {
    await breathe();
    const moved = secretMove(whole, classes, named);
    for (const change of splitByClass(whole, classes)) {
      const side = (change.after ?? change.before)!;
      if (classes.of(side).kind === 'vcs' || isImplied(change)) continue;
      const root = hiddenBy(change, classes, named);
      if (root === undefined)
        yield moved && classes.of(side).kind === 'source' ? note(change, moved) : await pieceOf(change);
      else if (root === side.path && !isDirectory(side.inode)) yield note(change, 'ignored file');
      else if (!noted.has(root)) yield `# ignored files changed, and not in this patch: ${quoted(root)}\n`;
      if (root !== undefined) noted.add(root);
    }
  }
}
